package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/pkg/sftp"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// transfer calls f with an SFTP session, which starts in the home folder.
func (r *remote) transfer(ctx context.Context, f func(*sftp.Client) error) error {
	client, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { client.Close() })()
	session, err := sftp.NewClient(client, sftp.UseConcurrentWrites(true))
	if err != nil {
		err = fmt.Errorf("start SFTP: %w", err)
	} else {
		err = f(session)
		session.Close()
	}
	if err != nil {
		r.disconnect()
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func remotePath(args node.Args) (string, error) {
	rest, _, err := cutHome(args.String("path"))
	if err != nil {
		return "", fmt.Errorf("parameters.path: %w", err)
	}
	return cmp.Or(rest, "."), nil
}

// baseName keeps a name, which may be anybody's, from leading out of its folder.
func baseName(name string) string {
	name = strings.ReplaceAll(path.Base(strings.ReplaceAll(name, `\`, "/")), "\x00", "")
	if strings.Trim(name, "./") == "" {
		return "untitled"
	}
	return name
}

func (r *remote) upload(item value.Item, args node.Args) (node.ItemsTask, error) {
	folder, err := remotePath(args)
	if err != nil {
		return nil, err
	}
	f, err := item.Binary.Find(args.String("binaryPropertyName"))
	if err != nil {
		return nil, fmt.Errorf("parameters.binaryPropertyName: %w", err)
	}
	name := strings.TrimSuffix(folder, "/") + "/" + baseName(cmp.Or(args.Nested("options").String("fileName"), f.Name))
	write := func(session *sftp.Client) error {
		content, err := r.call.Blobs.Open(f.ID)
		if err != nil {
			return err
		}
		defer content.Close()
		if err := session.MkdirAll(folder); err != nil {
			return err
		}
		target, err := session.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
		if err != nil {
			return err
		}
		_, err = target.ReadFrom(content)
		return cmp.Or(err, target.Close())
	}
	return func(ctx context.Context, _ string) ([]value.Item, error) {
		if err := r.transfer(ctx, write); err != nil {
			return nil, fmt.Errorf("upload %s: %w", name, err)
		}
		return []value.Item{{JSON: value.NewObject("success", true)}}, nil
	}, nil
}

func (r *remote) download(item value.Item, args node.Args) (node.ItemsTask, error) {
	name, err := remotePath(args)
	return func(ctx context.Context, _ string) ([]value.Item, error) {
		var f value.File
		err := r.transfer(ctx, func(session *sftp.Client) (err error) {
			f, err = r.read(ctx, session, name)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("download %s: %w", args.String("path"), err)
		}
		// n8n goes by the content alone, and takes whatever it does not recognise for text.
		if strings.HasPrefix(f.MIMEType, "text/") || f.MIMEType == "application/octet-stream" {
			f.MIMEType, f.Extension = "text/plain", ""
		}
		f.Field, f.Name = args.String("binaryPropertyName"), baseName(cmp.Or(args.Nested("options").String("fileName"), name))
		return []value.Item{{JSON: item.JSON.Clone(), Binary: item.Binary.With(f)}}, nil
	}, err
}

func (r *remote) read(ctx context.Context, session *sftp.Client, name string) (value.File, error) {
	switch info, err := session.Stat(name); {
	case err != nil:
		return value.File{}, err
	case !info.Mode().IsRegular():
		return value.File{}, errors.New("it is not a regular file")
	case info.Size() > blob.MaxBytes:
		return value.File{}, blob.ErrTooLarge
	}
	source, err := session.Open(name)
	if err != nil {
		return value.File{}, err
	}
	defer source.Close()

	// WriteTo keeps many reads under way, where Read would wait for each in turn.
	content, w := io.Pipe()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, err := source.WriteTo(w)
		w.CloseWithError(err)
	}()
	f, err := r.call.Blobs.Put(ctx, value.File{}, content)
	content.Close()
	<-copied
	return f, err
}
