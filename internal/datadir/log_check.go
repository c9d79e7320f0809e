package datadir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// These are named by Raft's store of snapshots, whose own reader writes to the folder.
const (
	snapshotsName = "snapshots"
	unfinished    = ".tmp"
)

type snapshotMeta struct {
	raft.SnapshotMeta
	CRC []byte
}

// checkLog makes sure that Raft finds all that it will read, since it panics otherwise.
func checkLog(dir string, values bool) ([]Report, error) {
	covered, err := checkSnapshot(filepath.Join(dir, snapshotsName))
	path := filepath.Join(dir, logName)
	switch {
	case err != nil:
		return nil, err
	case !present(path) && covered > 0:
		return nil, damaged(path, errors.New("it is missing, though its snapshots are there"))
	case !present(path):
		return nil, nil
	}
	db, report, err := openChecked(path, values)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(db.View(checkLogBuckets), db.Close()); err != nil {
		return nil, err
	}
	store, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: complete(bbolt.Options{ReadOnly: true})})
	if err != nil {
		return nil, damaged(path, err)
	}
	defer store.Close()
	if err := checkEntries(&Log{BoltStore: store}, covered); err != nil {
		return nil, damaged(path, err)
	}
	return []Report{report}, nil
}

// checkLogBuckets covers what raft-boltdb takes for granted: its buckets, and numbers of 8 bytes.
func checkLogBuckets(tx *bbolt.Tx) error {
	entries, settings := tx.Bucket([]byte(logBuckets[0])), tx.Bucket([]byte(logBuckets[1]))
	if entries == nil || settings == nil {
		return foreign(tx.DB().Path())
	}
	misfit := damaged(tx.DB().Path(), errors.New("a term or an index is not a number"))
	for _, key := range [][]byte{termKey, []byte("LastVoteTerm")} {
		if value := settings.Get(key); value != nil && len(value) != 8 {
			return misfit
		}
	}
	return entries.ForEach(func(index, _ []byte) error {
		if len(index) != 8 {
			return misfit
		}
		return nil
	})
}

// checkEntries wants every entry after those that a snapshot covers. Before, there may be a gap.
func checkEntries(log *Log, covered uint64) error {
	first, firstErr := log.FirstIndex()
	last, lastErr := log.LastIndex()
	if err := errors.Join(firstErr, lastErr); err != nil || last == 0 {
		return err
	}
	var entry raft.Log
	for index := min(first, covered+1); index <= last; index++ {
		switch err := log.GetLog(index, &entry); {
		case errors.Is(err, raft.ErrLogNotFound) && index > covered:
			return fmt.Errorf("entry %d is neither there nor in a readable snapshot in the folder %s", index, snapshotsName)
		case errors.Is(err, raft.ErrLogNotFound):
			index = covered
		case err != nil:
			return fmt.Errorf("entry %d cannot be read: %w", index, err)
		}
	}
	return nil
}

// checkSnapshot returns the last index in the snapshot that Raft will start from, or 0. Like Raft it
// passes over one that is not described: a crash may have come as that was being removed.
func checkSnapshot(dir string) (uint64, error) {
	var newest snapshotMeta
	var folder string
	entries, _ := os.ReadDir(dir) // if one is needed, the log shows it
	for _, entry := range entries {
		var meta snapshotMeta
		text, err := os.ReadFile(filepath.Join(dir, entry.Name(), "meta.json"))
		if strings.HasSuffix(entry.Name(), unfinished) || err != nil || json.Unmarshal(text, &meta) != nil {
			continue
		}
		if meta.ID != entry.Name() || !strings.HasPrefix(meta.ID, fmt.Sprintf("%d-%d-", meta.Term, meta.Index)) ||
			meta.Version != raft.SnapshotVersionMax {
			return 0, damaged(filepath.Join(dir, entry.Name()), errors.New("its meta.json describes another snapshot"))
		}
		if meta.Term > newest.Term || meta.Term == newest.Term && meta.Index >= newest.Index {
			newest, folder = meta, filepath.Join(dir, entry.Name())
		}
	}
	if folder == "" {
		return 0, nil
	}
	path := filepath.Join(folder, "state.bin")
	file, err := os.Open(path)
	if err != nil {
		return 0, damaged(path, err)
	}
	defer file.Close()
	sum := crc64.New(crc64.MakeTable(crc64.ECMA))
	if _, err := io.Copy(sum, file); err != nil {
		return 0, damaged(path, err)
	}
	if !bytes.Equal(sum.Sum(nil), newest.CRC) {
		return 0, damaged(path, errors.New("it fails its checksum"))
	}
	return newest.Index, nil
}
