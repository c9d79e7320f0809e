package datadir

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// An archive is the file of a backup: a magic line, its own format and that of the store's records,
// and then frames, of which the last is empty. The formats, and each frame's length, are followed by
// their CRC-32. Each frame is followed by the SHA-256 of all frames so far. So nothing is decoded or
// allocated before it is checked, and damage is told from a missing end.
const (
	archiveMagic  = "osiris backup\n"
	archiveFormat = 1
)

type archiveWriter struct {
	to  io.Writer
	sum hash.Hash
}

func newArchiveWriter(to io.Writer) (*archiveWriter, error) {
	_, err := to.Write(append([]byte(archiveMagic), guarded(archiveFormat<<16|wire.StoreFormat)...))
	return &archiveWriter{to: to, sum: sha256.New()}, err
}

func guarded(n uint32) []byte {
	number := binary.BigEndian.AppendUint32(nil, n)
	return binary.BigEndian.AppendUint32(number, crc32.ChecksumIEEE(number))
}

func (w *archiveWriter) write(frame []byte) error {
	w.sum.Write(frame)
	for _, piece := range [][]byte{guarded(uint32(len(frame))), frame, w.sum.Sum(nil)} {
		if _, err := w.to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

type archiveReader struct {
	from   io.Reader
	name   string
	sum    hash.Hash
	offset int64
}

func newArchiveReader(from io.Reader, name string) (*archiveReader, error) {
	r := &archiveReader{from: from, name: name, sum: sha256.New()}
	magic, err := r.take(int64(len(archiveMagic)))
	if !bytes.HasPrefix([]byte(archiveMagic), magic) {
		return nil, api.Errorf(api.CodeInvalid, "%s is not a backup; give a file that `osiris backup` wrote, unpacked if it was compressed", name)
	} else if err != nil {
		return nil, err
	}
	formats, err := r.number()
	if err == nil && (formats>>16 > archiveFormat || formats&0xffff > wire.StoreFormat) {
		err = api.Errorf(api.CodeInvalid, "the backup %s has format %d.%d, and this osiris reads format %d.%d; use a newer osiris",
			name, formats>>16, formats&0xffff, archiveFormat, wire.StoreFormat)
	}
	return r, err
}

func (r *archiveReader) take(n int64) ([]byte, error) {
	var taken bytes.Buffer
	read, err := io.CopyN(&taken, r.from, n)
	if r.offset += read; err == io.EOF { //nolint:errorlint // CopyN returns it bare
		err = api.Errorf(api.CodeInvalid, "the backup %s is cut short: it ends after %d bytes; copy it again, or use another", r.name, r.offset)
	}
	return taken.Bytes(), err
}

func (r *archiveReader) number() (uint32, error) {
	taken, err := r.take(8)
	if err != nil {
		return 0, err
	}
	n := binary.BigEndian.Uint32(taken)
	if !bytes.Equal(taken, guarded(n)) {
		return 0, r.failsChecksum()
	}
	return n, nil
}

// next returns an empty frame at the end.
func (r *archiveReader) next() ([]byte, error) {
	size, err := r.number()
	if err != nil {
		return nil, err
	}
	taken, err := r.take(int64(size) + sha256.Size)
	if err != nil {
		return nil, err
	}
	frame, sum := taken[:size], taken[size:]
	if r.sum.Write(frame); !bytes.Equal(sum, r.sum.Sum(nil)) {
		return nil, r.failsChecksum()
	}
	if size == 0 {
		if more, err := io.CopyN(io.Discard, r.from, 1); more > 0 {
			return nil, r.damaged(errors.New("other bytes follow its end"))
		} else if err != io.EOF { //nolint:errorlint // CopyN returns it bare
			return nil, err
		}
	}
	return frame, nil
}

func (r *archiveReader) failsChecksum() error {
	return r.damaged(fmt.Errorf("it fails the checksum that ends at byte %d", r.offset))
}

func (r *archiveReader) damaged(reason error) error {
	return api.Errorf(api.CodeInvalid, "the backup %s is damaged: %v; copy it again, or use another", r.name, reason)
}

// CheckBackup reads a backup to its end, and fails unless it is whole.
func CheckBackup(from io.Reader, name string) (manifest []byte, err error) {
	r, err := newArchiveReader(from, name)
	if err != nil {
		return nil, err
	}
	manifest, err = r.next()
	for frame := manifest; err == nil && len(frame) > 0; {
		frame, err = r.next()
	}
	return manifest, err
}
