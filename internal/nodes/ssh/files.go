package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pkg/sftp"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// withSFTP calls transfer with an SFTP session. After a failure it drops the connection, so that
// another try gets a new one.
func (r *remote) withSFTP(ctx context.Context, transfer func(*sftp.Client) error) error {
	client, err := r.connect(ctx)
	if err != nil {
		return err
	}
	stopWatching := context.AfterFunc(ctx, func() { client.Close() })
	defer stopWatching()
	session, err := sftp.NewClient(client, sftp.UseConcurrentWrites(true))
	if err != nil {
		r.disconnect()
		return causeOr(ctx, fmt.Errorf("start SFTP: %w", err))
	}
	err = transfer(session)
	session.Close()
	if err != nil {
		r.disconnect()
		return causeOr(ctx, err)
	}
	return nil
}

// readSFTPPath reads the parameter path. SFTP does not know ~, but it starts in the home folder.
func readSFTPPath(args node.Args) (string, error) {
	rest, _, err := cutHome(args.String("path"))
	if err != nil {
		return "", fmt.Errorf("parameters.path: %w", err)
	}
	return cmp.Or(rest, "."), nil
}

// chooseFileName returns the option fileName or else the fallback, without any folders.
func chooseFileName(args node.Args, fallback string) string {
	return baseName(cmp.Or(args.Nested("options").String("fileName"), fallback))
}

func (r *remote) prepareUpload(item value.Item, args node.Args) (node.ItemsTask, error) {
	folder, err := readSFTPPath(args)
	if err != nil {
		return nil, err
	}
	file, err := item.Binary.Find(args.String("binaryPropertyName"))
	if err != nil {
		return nil, fmt.Errorf("parameters.binaryPropertyName: %w", err)
	}
	path := strings.TrimSuffix(folder, "/") + "/" + chooseFileName(args, file.Name)
	return func(ctx context.Context, _ string) ([]value.Item, error) {
		err := r.withSFTP(ctx, func(session *sftp.Client) error {
			return r.upload(session, file, folder, path)
		})
		if err != nil {
			return nil, fmt.Errorf("upload %s: %w", path, err)
		}
		return []value.Item{{JSON: value.NewObject("success", true)}}, nil
	}, nil
}

// upload creates a folder, and writes a file at a path in it.
func (r *remote) upload(session *sftp.Client, file value.File, folder, path string) error {
	content, err := r.call.Blobs.Open(file.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := session.MkdirAll(folder); err != nil {
		return err
	}
	target, err := session.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if _, err := target.ReadFrom(content); err != nil {
		target.Close()
		return err
	}
	return target.Close()
}

func (r *remote) prepareDownload(item value.Item, args node.Args) (node.ItemsTask, error) {
	path, err := readSFTPPath(args)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, _ string) ([]value.Item, error) {
		var file value.File
		err := r.withSFTP(ctx, func(session *sftp.Client) (err error) {
			file, err = r.download(ctx, session, path)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("download %s: %w", args.String("path"), err)
		}
		// n8n goes by the content alone, and takes whatever it does not recognise for text.
		if strings.HasPrefix(file.MIMEType, "text/") || file.MIMEType == "application/octet-stream" {
			file.MIMEType = "text/plain"
			file.Extension = ""
		}
		file.Field = args.String("binaryPropertyName")
		file.Name = chooseFileName(args, path)
		return []value.Item{{JSON: item.JSON.Clone(), Binary: item.Binary.With(file)}}, nil
	}, nil
}

// download keeps a file from the server as binary data.
func (r *remote) download(ctx context.Context, session *sftp.Client, path string) (value.File, error) {
	info, err := session.Stat(path)
	if err != nil {
		return value.File{}, err
	}
	if !info.Mode().IsRegular() {
		return value.File{}, errors.New("it is not a regular file")
	}
	if info.Size() > blob.MaxBytes {
		return value.File{}, blob.ErrTooLarge
	}
	source, err := session.Open(path)
	if err != nil {
		return value.File{}, err
	}
	defer source.Close()

	// The pipe lets us use WriteTo, which keeps many reads under way. Read would wait for each in turn.
	reader, writer := io.Pipe()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, err := source.WriteTo(writer)
		writer.CloseWithError(err)
	}()
	file, err := r.call.Blobs.Put(ctx, value.File{}, reader)
	reader.Close()
	<-copied
	return file, err
}
