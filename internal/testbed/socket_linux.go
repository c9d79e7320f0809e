package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Listen opens a TCP port on the machine, for a server in the test's process.
func (m *Machine) Listen(address string) (listener net.Listener) {
	m.t.Helper()
	Must(m.t, m.inside(func() (err error) {
		listener, err = net.Listen("tcp4", address)
		return err
	}))
	return listener
}

// Dial connects from the machine. The address must be numeric, since names are resolved on other threads.
func (m *Machine) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = m.inside(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// inside runs a function on a thread that is in the namespace. A socket stays where it was made.
func (m *Machine) inside(do func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	outside, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer outside.Close()
	inside, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", m.holder))
	if err != nil {
		return err
	}
	defer inside.Close()
	if err := unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("enter a namespace: %w", err)
	}
	// The thread must come back and not end, which would kill the processes that it has started.
	defer func() {
		if err := unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(fmt.Errorf("leave a namespace: %w", err))
		}
	}()
	return do()
}
