package datadir

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"sync"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/disk"
)

const logName = "raft.db"

// These are named by raft-boltdb and Raft.
var (
	logBuckets = []string{"logs", "conf"}
	termKey    = []byte("CurrentTerm")
)

// Log is the backbone's Raft log. It adds a checksum to each entry, and bears a full disk.
//
// Raft copes with any failed write but that of its term, where it panics. So a term for which there
// is no room is owed: no vote or entry is stored, and so none is given or acknowledged, until it is
// paid. A crash meanwhile is as if the peer had never heard of that term.
type Log struct {
	*raftboltdb.BoltStore

	mu   sync.Mutex
	owed uint64
}

// OpenLog opens the log of a data folder that Open has checked, making it if need be.
func OpenLog(dir string) (*Log, error) {
	path := filepath.Join(dir, logName)
	if !present(path) {
		if err := createFile(path, createLogBuckets); err != nil {
			return nil, err
		}
	}
	store, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: complete(bbolt.Options{})})
	if err != nil {
		return nil, err
	}
	return &Log{BoltStore: store}, nil
}

// RequireLog refuses the folder of a voter that has lost its log, and with it what it has promised.
func RequireLog(dir string) error {
	if path := filepath.Join(dir, logName); !present(path) {
		return damaged(path, errors.New("it is missing, though this peer is a voter of the backbone"))
	}
	return nil
}

func createLogBuckets(tx *bbolt.Tx) error {
	for _, name := range logBuckets {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return nil
}

// SetUint64 implements raft.StableStore.
func (l *Log) SetUint64(key []byte, value uint64) error {
	if string(key) != string(termKey) {
		return l.afterTerm(func() error { return l.BoltStore.SetUint64(key, value) })
	}
	l.mu.Lock()
	l.owed = value
	l.mu.Unlock()
	if err := l.afterTerm(func() error { return nil }); !disk.NoSpace(err) {
		return err
	}
	return nil
}

// Set implements raft.StableStore.
func (l *Log) Set(key, value []byte) error {
	return l.afterTerm(func() error { return l.BoltStore.Set(key, value) })
}

// DeleteRange implements raft.LogStore.
func (l *Log) DeleteRange(first, last uint64) error {
	return l.afterTerm(func() error { return l.BoltStore.DeleteRange(first, last) })
}

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	summed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		copied := *entry
		copied.Extensions, summed[i] = checksum(entry), &copied
	}
	return l.afterTerm(func() error { return l.BoltStore.StoreLogs(summed) })
}

// GetLog implements raft.LogStore.
func (l *Log) GetLog(index uint64, entry *raft.Log) error {
	*entry = raft.Log{}
	if err := l.BoltStore.GetLog(index, entry); err != nil {
		return err
	}
	if entry.Index != index || len(entry.Extensions) > 0 && string(entry.Extensions) != string(checksum(entry)) {
		return errors.New("it fails its checksum")
	}
	entry.Extensions = nil
	return nil
}

func (l *Log) afterTerm(write func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.owed != 0 {
		if err := l.BoltStore.SetUint64(termKey, l.owed); err != nil {
			return fmt.Errorf("store the term: %w", err)
		}
		l.owed = 0
	}
	return write()
}

func checksum(entry *raft.Log) []byte {
	head := append(binary.BigEndian.AppendUint64(nil, entry.Term), byte(entry.Type))
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, entry.Data))
}
