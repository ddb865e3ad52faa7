package supervisor

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// These trade the cost of looking against how far a step can overshoot.
const (
	shortestPoll = 20 * time.Millisecond
	longestPoll  = time.Second
)

// pollAfter returns how long to wait when the number of the step's processes has stayed the same for some
// time. An agent spends most of its time waiting for a model, and that should cost nothing.
func (p *Plan) pollAfter(quiet time.Duration) time.Duration {
	if !p.InCgroup {
		return shortestPoll
	}
	return min(max(quiet/4, shortestPoll), longestPoll)
}

// watch enforces the limits that the kernel has no counter for. It also kills a step
// that it cannot watch.
func (s *supervisor) watch() {
	count, changed := 0, time.Now()
	for {
		time.Sleep(s.plan.pollAfter(time.Since(changed)))
		pids, err := s.processes()
		if len(pids) != count {
			count, changed = len(pids), time.Now()
		}
		switch {
		case err != nil:
			s.killedFor.Store(&Report{Failure: "watch the step's limits: " + err.Error()})
		case s.plan.MaxProcesses > 0 && len(pids) > s.plan.MaxProcesses:
			s.killedFor.Store(&Report{Limit: LimitProcesses})
		case s.plan.MaxThreads > 0 && countThreads(pids) > s.plan.MaxThreads:
			s.killedFor.Store(&Report{Limit: LimitThreads})
		case s.plan.MaxMemory > 0 && s.overMemory(pids):
			s.killedFor.Store(&Report{Limit: LimitMemory})
		default:
			continue
		}
		s.signalAll(syscall.SIGKILL)
		return
	}
}

func (s *supervisor) signalAll(signal syscall.Signal) {
	if s.plan.Sandboxed && os.Getpid() == 1 {
		_ = syscall.Kill(-1, signal) // from process 1, everything else in the namespace
		return
	}
	pids, _ := s.processes() // what it could list is still worth signalling
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have ended
	}
}

// processes lists this process's descendants.
func (s *supervisor) processes() ([]int, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(0)
	self := os.Getpid()
	children := map[int][]int{}
	for _, name := range names {
		pid, notNumber := strconv.Atoi(name)
		if notNumber != nil || pid == self {
			continue
		}
		parent := self
		if !s.plan.Sandboxed {
			parent = parentOf(pid)
		}
		children[parent] = append(children[parent], pid)
	}
	pids := children[self]
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids, err
}

// parentOf returns 0 for a process that has ended.
func parentOf(pid int) (parent int) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// "pid (name) state parent …", where the name may hold anything.
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
		parent, _ = strconv.Atoi(string(fields[1]))
	}
	return parent
}

func countThreads(pids []int) (total int) {
	for _, pid := range pids {
		n, _ := sumFields(pid, "status", "Threads:")
		total += int(n)
	}
	return total
}

func (s *supervisor) overMemory(pids []int) bool {
	limit := s.plan.MaxMemory >> 10 // the kernel reports in KiB
	var files int64
	for _, dir := range s.plan.MemoryDirs {
		var fs syscall.Statfs_t
		if syscall.Statfs(dir, &fs) == nil && fs.Type == tmpfsMagic {
			files += int64(fs.Blocks-fs.Bfree) * fs.Bsize >> 10
		}
	}
	resident := make([]int64, len(pids))
	total := files
	for i, pid := range pids {
		resident[i], _ = sumFields(pid, "status", "RssAnon:", "RssShmem:")
		total += resident[i]
	}
	if total <= limit {
		return false
	}
	// That total counts a page once for each process that shares it. The exact figure is slow to
	// get, and a process can hide it, so it is only used to confirm that the limit was passed.
	for i, pid := range pids {
		if share, ok := sumFields(pid, "smaps_rollup", "Pss_Anon:", "Pss_Shmem:"); ok {
			total += share - resident[i]
		}
	}
	return total > limit
}

// sumFields adds up the numbers on the named lines of one of a process's files.
func sumFields(pid int, file string, names ...string) (total int64, ok bool) {
	text, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
	for _, name := range names {
		_, rest, _ := bytes.Cut(text, []byte("\n"+name))
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		n, _ := strconv.ParseInt(string(bytes.Trim(line, " \tkB")), 10, 64) // absent for a zombie
		total += n
	}
	return total, err == nil
}
