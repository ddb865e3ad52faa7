package standin

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// passwordHash is Secret, as crypt(3) keeps it.
const passwordHash = "$6$standin$M3yVV20YSuMwY5xEZY6u1JylS1FY1O8YyCTD6V8RT/dH1q7yIus6cdZja6GXaF1YkeUZX7PViLlnr3/j6yyVR/"

// SSH is a real OpenSSH server. It runs unprivileged, in a sandbox whose only user is
// [User].
type SSH struct {
	Port int
	// Home is where the user's /home/tester is on this machine.
	Home string
	// Log is the file that it logs to.
	Log string
	// HostKeys are its public keys: Ed25519, then ECDSA.
	HostKeys []string
	// Authority is the public key that has certified the second of them.
	Authority string

	userKey string // encrypted with Secret
	process *exec.Cmd
	ended   chan struct{}
}

// StartSSH starts a server on a port of the loopback, with its files in dir. The
// caller must close it.
func StartSSH(dir string, port int) (*SSH, error) {
	// The server finds its other programs at the real path that it was installed to.
	sshd, prefix := "/usr/sbin/sshd", "/usr"
	if real, err := filepath.EvalSymlinks(filepath.Join(testenv.Root(), ".cache", "openssh")); err == nil {
		sshd, prefix = filepath.Join(real, "bin", "sshd"), real
	} else if _, err := os.Stat(sshd); err != nil {
		return nil, errors.New("OpenSSH's server is not installed; run `make setup`")
	}
	s, etc := &SSH{Port: port, Home: filepath.Join(dir, "home"), Log: filepath.Join(dir, "sshd.log"), ended: make(chan struct{})}, filepath.Join(dir, "etc")
	if err := errors.Join(os.MkdirAll(s.Home, 0o700), os.MkdirAll(etc, 0o700), s.configure(etc)); err != nil {
		return nil, err
	}
	args := []string{
		"--unshare-user", "--uid", "1000", "--gid", "1000", "--unshare-pid", "--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
		"--ro-bind", etc, "/etc", "--bind", s.Home, "/home/" + User,
	}
	for _, path := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", prefix} {
		args = append(args, "--ro-bind-try", path, path)
	}
	log, err := os.Create(s.Log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s.process = exec.Command("bwrap", append(args, sshd, "-D", "-e", "-f", "/etc/sshd_config")...)
	if s.process.Stderr = log; s.process.Start() != nil {
		return nil, errors.New("bubblewrap does not start; run `make setup`")
	}
	go func() {
		_ = s.process.Wait() // it only ends by failing, or by being killed
		close(s.ended)
	}()
	for {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return s, conn.Close()
		}
		select {
		case <-s.ended:
			said, _ := os.ReadFile(s.Log)
			return nil, fmt.Errorf("sshd has ended: %s", said)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *SSH) configure(etc string) error {
	_, user, userErr := ed25519.GenerateKey(nil)
	_, first, firstErr := ed25519.GenerateKey(nil)
	second, secondErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(user, "", []byte(Secret))
	if err := errors.Join(userErr, firstErr, secondErr, err); err != nil {
		return err
	}
	s.userKey = string(pem.EncodeToMemory(locked))
	files := map[string]string{
		"passwd": User + ":" + passwordHash + ":1000:1000::/home/" + User + ":/bin/sh\n",
		"group":  User + ":x:1000:\n",
		"sshd_config": fmt.Sprintf("ListenAddress 127.0.0.1:%d\nHostKey /etc/first\nHostKey /etc/second\nHostCertificate /etc/certificate\nAuthorizedKeysFile /etc/user.pub\n"+
			"PidFile none\nStrictModes no\nMaxStartups 100\nSubsystem sftp internal-sftp\n", s.Port),
	}
	signers := map[string]ssh.Signer{}
	for name, key := range map[string]any{"user": user, "first": first, "second": second} {
		block, blockErr := ssh.MarshalPrivateKey(key, "")
		signer, err := ssh.NewSignerFromKey(key)
		if err := errors.Join(blockErr, err); err != nil {
			return err
		}
		signers[name] = signer
		files[name], files[name+".pub"] = string(pem.EncodeToMemory(block)), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
	}
	certificate := &ssh.Certificate{Key: signers["second"].PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
	if err := certificate.SignCert(rand.Reader, signers["user"]); err != nil {
		return err
	}
	files["certificate"] = string(ssh.MarshalAuthorizedKey(certificate))
	s.HostKeys, s.Authority = []string{files["first.pub"], files["second.pub"]}, files["user.pub"]
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(etc, name), []byte(content), 0o600))
	}
	return err
}

// Close ends the server, and all that it has started.
func (s *SSH) Close() error {
	err := s.process.Process.Kill()
	<-s.ended
	return err
}

// PasswordLogin returns the fields of an sshPassword credential for the server.
func (s *SSH) PasswordLogin() map[string]string {
	return map[string]string{"host": "127.0.0.1", "port": strconv.Itoa(s.Port), "username": User, "password": Secret, "hostKey": s.HostKeys[0]}
}

// KeyLogin returns the fields of an sshPrivateKey credential for the server.
func (s *SSH) KeyLogin() map[string]string {
	fields := s.PasswordLogin()
	delete(fields, "password")
	fields["privateKey"], fields["passphrase"] = s.userKey, Secret
	return fields
}
