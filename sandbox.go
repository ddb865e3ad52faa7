package nightherd

// A Mount shows a file or folder of the host in a sandbox.
type Mount struct {
	Source string
	// Destination is its absolute path in the sandbox. The default is the source's own.
	Destination string
	Writable    bool
}

// A SandboxLevel is "none", "minimal", "standard", "strict" or "paranoid". Any other is refused.
type SandboxLevel string

// A NetworkMode is "host", "isolated", "loopback" or "allowlist". Any other is refused.
type NetworkMode string

// Enforced says what really held for a step, which depends on the host.
type Enforced struct {
	Level   SandboxLevel `json:"level"`
	Network NetworkMode  `json:"network"`
	// User is "caller", "unprivileged" or "root".
	User string `json:"user"`
	// Namespaces are those that were the step's own, such as "pid" and "net".
	Namespaces []string `json:"namespaces"`
	// Seccomp is "none", "basic" or "full".
	Seccomp string `json:"seccomp"`
	// Landlock lists what the kernel's Landlock module has blocked.
	Landlock []string `json:"landlock"`
	// Limits has each of "memory", "processes", "threads" and "cpus" that applied.
	Limits map[string]Limit `json:"limits"`
}

// A Limit is one that a step was held to.
type Limit struct {
	// Max is in bytes, for memory.
	Max float64 `json:"max"`
	// Mechanism is what enforced it, such as "cgroup v2" or "polling".
	Mechanism string `json:"mechanism"`
}
