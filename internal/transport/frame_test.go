package transport

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

func readAllFrames(data []byte, limit int) (all [][]byte, err error) {
	for r := bufio.NewReaderSize(bytes.NewReader(data), 16); err == nil; {
		var frames [][]byte
		frames, err = readFrames(r, limit)
		all = append(all, frames...)
	}
	return all, err
}

func FuzzReadFrames(f *testing.F) {
	f.Add([]byte("\x01a\x00\x03abc"))
	f.Add([]byte("\x05ab"))
	f.Add(bytes.Repeat([]byte{0xff}, 12))
	f.Add(append([]byte{40}, make([]byte, 45)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 100
		frames, _ := readAllFrames(data, limit)
		var written bytes.Buffer
		w := bufio.NewWriter(&written)
		for _, frame := range frames {
			if len(frame) > limit || !bytes.Contains(data, frame) {
				t.Fatalf("read %q from %q", frame, data)
			}
			writeFrame(w, frame)
		}
		testbed.Must(t, w.Flush())
		again, err := readAllFrames(written.Bytes(), limit)
		if !errors.Is(err, io.EOF) || !slices.EqualFunc(frames, again, bytes.Equal) {
			t.Fatalf("wrote %q, read back %q and %v", frames, again, err)
		}
	})
}

func TestClaimedLengthTakesNoMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readAllFrames(append(binary.AppendUvarint(nil, maxFrame), "short"...), maxFrame)
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || taken > maxFrame/10 {
		t.Errorf("took %d bytes and gave %v", taken, err)
	}
	if _, err := readAllFrames(binary.AppendUvarint(nil, maxFrame+1), maxFrame); !errors.Is(err, errFrameTooLarge) {
		t.Errorf("a frame past the limit gave %v", err)
	}
}
