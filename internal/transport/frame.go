package transport

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	bufferSize = 64 << 10
	// growth is how much more memory a frame may take than the bytes of it that have arrived.
	growth = 4
)

var errFrameTooLarge = errors.New("frame too large")

// writeFrame writes a frame as its length, a varint, and its bytes. Flush reports any error.
func writeFrame(w *bufio.Writer, frame []byte) {
	_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(frame))))
	_, _ = w.Write(frame)
}

// readFrame reads one frame. It takes memory as bytes arrive, not on the word of their sender.
func readFrame(r *bufio.Reader, limit int) ([]byte, error) {
	claimed, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	if claimed > uint64(limit) {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", errFrameTooLarge, claimed, limit)
	}
	frame := []byte{}
	for size := int(claimed); len(frame) < size; {
		next := size // steps are counted down from the end, so that the last does not copy nearly all
		for next > max(bufferSize, growth*len(frame)) {
			next = (next + growth - 1) / growth
		}
		grown := make([]byte, next)
		if _, err := io.ReadFull(r, grown[copy(grown, frame):]); err != nil {
			return nil, err
		}
		frame = grown
	}
	return frame, nil
}

// readFrames waits for one frame, and adds those that have wholly arrived with it.
func readFrames(r *bufio.Reader, limit int) ([][]byte, error) {
	var frames [][]byte
	for len(frames) == 0 || frameBuffered(r) {
		frame, err := readFrame(r, limit)
		if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

func frameBuffered(r *bufio.Reader) bool {
	buffered, _ := r.Peek(r.Buffered())
	size, header := binary.Uvarint(buffered)
	return header > 0 && size <= uint64(len(buffered)-header)
}
