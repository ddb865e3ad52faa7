package standin

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// passwordHash is Secret, as crypt(3) keeps it.
const passwordHash = "$6$standin$M3yVV20YSuMwY5xEZY6u1JylS1FY1O8YyCTD6V8RT/dH1q7yIus6cdZja6GXaF1YkeUZX7PViLlnr3/j6yyVR/"

// sshdConfig is the server's configuration, with a place for its port.
const sshdConfig = `ListenAddress 127.0.0.1:%d
HostKey /etc/first
HostKey /etc/second
HostCertificate /etc/certificate
AuthorizedKeysFile /etc/user.pub
PidFile none
StrictModes no
MaxStartups 100
Subsystem sftp internal-sftp
`

// SSH is a real OpenSSH server. It runs unprivileged, in a sandbox whose only user is
// [User].
type SSH struct {
	Port int
	// Home is where the user's /home/tester is on this machine.
	Home string
	// Log is the path of the server's log.
	Log string
	// HostKeys are the server's public keys: first Ed25519, then ECDSA.
	HostKeys []string
	// Authority is the public key that has certified the second of them.
	Authority string

	// userKey is the user's private key, with Secret as its passphrase.
	userKey string
	process *exec.Cmd
	ended   chan struct{}
}

// StartSSH starts a server on a port of the loopback, with its files in dir. The
// caller must close it.
func StartSSH(dir string, port int) (*SSH, error) {
	sshd, prefix, err := findSSHD()
	if err != nil {
		return nil, err
	}
	s := &SSH{
		Port:  port,
		Home:  filepath.Join(dir, "home"),
		Log:   filepath.Join(dir, "sshd.log"),
		ended: make(chan struct{}),
	}
	etc := filepath.Join(dir, "etc")
	for _, folder := range []string{s.Home, etc} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	if err := s.configure(etc); err != nil {
		return nil, err
	}
	log, err := os.Create(s.Log)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	args := append(s.sandboxArgs(etc, prefix), sshd, "-D", "-e", "-f", "/etc/sshd_config")
	s.process = exec.Command("bwrap", args...)
	s.process.Stderr = log
	if err := s.process.Start(); err != nil {
		return nil, errors.New("bubblewrap does not start; run `make setup`")
	}
	go func() {
		defer close(s.ended)
		_ = s.process.Wait() // The server ends only by failing or by being killed.
	}()
	if err := s.awaitListening(); err != nil {
		return nil, err
	}
	return s, nil
}

// findSSHD returns the server's program, and the folder below which it is installed. That folder is
// given by its real path, because the server looks for its other programs there.
func findSSHD() (program, prefix string, _ error) {
	cached, err := filepath.EvalSymlinks(filepath.Join(testenv.Root(), ".cache", "openssh"))
	if err == nil {
		return filepath.Join(cached, "bin", "sshd"), cached, nil
	}
	const system = "/usr/sbin/sshd"
	if _, err := os.Stat(system); err != nil {
		return "", "", errors.New("OpenSSH's server is not installed; run `make setup`")
	}
	return system, "/usr", nil
}

func (s *SSH) sandboxArgs(etc, prefix string) []string {
	args := []string{
		"--unshare-user", "--uid", "1000", "--gid", "1000",
		"--unshare-pid", "--die-with-parent",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
		"--ro-bind", etc, "/etc",
		"--bind", s.Home, "/home/" + User,
	}
	for _, path := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", prefix} {
		args = append(args, "--ro-bind-try", path, path)
	}
	return args
}

func (s *SSH) awaitListening() error {
	for {
		conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(s.Port))
		if err == nil {
			return conn.Close()
		}
		select {
		case <-s.ended:
			output, _ := os.ReadFile(s.Log)
			return fmt.Errorf("sshd has ended: %s", output)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// configure makes new keys, and writes the files of the sandbox's /etc.
func (s *SSH) configure(etc string) error {
	user, err := newEd25519Key(Secret)
	if err != nil {
		return err
	}
	firstHostKey, err := newEd25519Key("")
	if err != nil {
		return err
	}
	secondHostKey, err := newECDSAKey()
	if err != nil {
		return err
	}
	// The user's key also serves as the certificate authority.
	certificate, err := user.certifyHost(secondHostKey, "127.0.0.1")
	if err != nil {
		return err
	}
	s.userKey = user.private
	s.Authority = user.public
	s.HostKeys = []string{firstHostKey.public, secondHostKey.public}

	files := map[string]string{
		"passwd":      User + ":" + passwordHash + ":1000:1000::/home/" + User + ":/bin/sh\n",
		"group":       User + ":x:1000:\n",
		"sshd_config": fmt.Sprintf(sshdConfig, s.Port),
		"user.pub":    user.public,
		"first":       firstHostKey.private,
		"second":      secondHostKey.private,
		"certificate": certificate,
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(etc, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the server, and all that it has started.
func (s *SSH) Close() error {
	err := s.process.Process.Kill()
	<-s.ended
	return err
}

// PasswordLogin returns the fields of an sshPassword credential for the server.
func (s *SSH) PasswordLogin() map[string]string {
	return map[string]string{
		"host":     "127.0.0.1",
		"port":     strconv.Itoa(s.Port),
		"username": User,
		"password": Secret,
		"hostKey":  s.HostKeys[0],
	}
}

// KeyLogin returns the fields of an sshPrivateKey credential for the server.
func (s *SSH) KeyLogin() map[string]string {
	fields := s.PasswordLogin()
	delete(fields, "password")
	fields["privateKey"] = s.userKey
	fields["passphrase"] = Secret
	return fields
}
