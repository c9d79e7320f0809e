package service

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"sync"
)

// runProcess runs cmd until its own process ends, whatever that leaves in the background. The end of cmd's
// context kills all that it started.
func runProcess(cmd *exec.Cmd, stdin []byte, stdout, stderr io.Writer) error {
	outPipe, err := newCapture(stdout)
	if err != nil {
		return err
	}
	defer outPipe.finish()
	errPipe, err := newCapture(stderr)
	if err != nil {
		return err
	}
	defer errPipe.finish()
	cmd.Stdout, cmd.Stderr = outPipe.writer, errPipe.writer
	inPipe, err := cmd.StdinPipe() // Start closes it if it fails, and so does Wait
	if err != nil {
		return err
	}
	go func() {
		defer inPipe.Close()
		// A program is free not to read its input. The line end is for the shell's read.
		_, _ = inPipe.Write(stdin)
		_, _ = io.WriteString(inPipe, "\n")
	}()
	defer inPipe.Close()
	return runGroup(cmd)
}

// capture copies what a process writes to a pipe. A background child may hold the pipe open for ever, and a
// grace period could cut the output short on a busy machine. So the end is a marker, which this side writes to
// the pipe once the process has exited.
type capture struct {
	writer *os.File
	marker []byte
	done   chan struct{}
}

func newCapture(sink io.Writer) (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{writer, []byte(rand.Text()), make(chan struct{})}
	go func() {
		defer reader.Close()
		copyUntil(sink, reader, c.marker)
		close(c.done)
		// Closing now would kill a background child at its next write.
		_, _ = io.Copy(io.Discard, reader)
	}()
	return c, nil
}

// finish returns once the sink has all that was written so far. It gets nothing after that.
func (c *capture) finish() {
	_, _ = c.writer.Write(c.marker) // fails only if the reader has already stopped
	_ = c.writer.Close()
	<-c.done
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// copyUntil copies up to the marker, or to the end. The sink cannot fail.
func copyUntil(sink io.Writer, from io.Reader, marker []byte) {
	pooled := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(pooled)
	buffer := pooled[:]
	for held := 0; ; {
		n, err := from.Read(buffer[held:])
		data, _, found := bytes.Cut(buffer[:held+n], marker)
		if found || err != nil {
			_, _ = sink.Write(data)
			return
		}
		sure := max(0, len(data)-len(marker)) // the rest may be the start of the marker
		_, _ = sink.Write(data[:sure])
		held = copy(buffer, data[sure:])
	}
}
