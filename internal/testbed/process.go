//go:build unix

package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// shownOutput is how much of a process's output a failed test prints.
const shownOutput = 16 << 10

// Process is a program that runs in the background, in a process group of its own.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output string
	done   chan struct{}
}

// Start runs a command. When the test ends its group is killed and, after a failure, its output shown.
func Start(t testing.TB, name string, cmd *exec.Cmd) *Process {
	t.Helper()
	p := StartLogged(t, filepath.Join(t.TempDir(), "output"), cmd)
	t.Cleanup(func() {
		p.Kill()
		if output := p.Output(); t.Failed() && output != "" {
			t.Logf("output of %s:\n%s", name, output[max(0, len(output)-shownOutput):])
		}
	})
	return p
}

// StartLogged is Start for a command whose output is added to a file, and not shown.
func StartLogged(t testing.TB, log string, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, output: log, done: make(chan struct{})}
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Must(t, err)
	defer file.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = file, file, ownGroup()
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait()                                      // Wait reports the exit code
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // whatever it has left behind
		close(p.done)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Output returns what it has written to stdout and stderr so far.
func (p *Process) Output() string {
	p.t.Helper()
	text, err := os.ReadFile(p.output)
	Must(p.t, err)
	return string(text)
}

// Exited reports whether it has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends it a signal. It must be running.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(signal))
}

// Kill sends it SIGKILL, and returns once it has ended.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails if it has ended already
	<-p.done
}

// Wait waits until it ends, and returns its exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, p.cmd.String()+" exits", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}
