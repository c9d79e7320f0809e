package datadir

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// churn puts and deletes seeded keys: in a small bucket, a deep one, and one with values of many pages.
func churn(db *bbolt.DB, random *rand.Rand, commits int) (err error) {
	for ; commits > 0 && err == nil; commits-- {
		err = db.Update(func(tx *bbolt.Tx) (err error) {
			for _, b := range []struct{ keys, writes, size int }{{3, 2, 8}, {1500, 200, 40}, {12, 3, 9000}} {
				bucket := must(tx.CreateBucketIfNotExists(fmt.Append(nil, "bucket", b.keys)))
				for range b.writes {
					if key := fmt.Appendf(nil, "%060d", random.IntN(b.keys)); random.IntN(3) == 0 {
						err = errors.Join(err, bucket.Delete(key))
					} else {
						err = errors.Join(err, bucket.Put(key, bytes.Repeat([]byte{'v'}, random.IntN(b.size))))
					}
				}
			}
			return err
		})
	}
	return err
}

func entryAt(index uint64) *raft.Log {
	return &raft.Log{Index: index, Term: 2, Data: fmt.Appendf(nil, "command %d", index)}
}

// livedIn makes a folder with a store, a snapshot up to entry 60, and a log from 41 to 100.
func livedIn(t testing.TB) string {
	dir := filepath.Join(t.TempDir(), "a peer")
	db := must(Open(dir))
	testbed.Must(t, errors.Join(churn(db, rand.New(rand.NewPCG(1, 1)), 12), db.Close()))
	log := must(OpenLog(dir))
	var entries []*raft.Log
	for index := range uint64(100) {
		entries = append(entries, entryAt(index+1))
	}
	testbed.Must(t, errors.Join(log.SetUint64(termKey, 2), log.StoreLogs(entries), log.DeleteRange(1, 40), log.Close()))
	_, network := raft.NewInmemTransport("")
	sink := must(must(raft.NewFileSnapshotStoreWithLogger(dir, 2, hclog.NewNullLogger())).Create(1, 60, 2, raft.Configuration{}, 1, network))
	must(sink.Write([]byte("the state")))
	testbed.Must(t, sink.Close())
	return dir
}

func fingerprint(t testing.TB, dir string) map[string][32]byte {
	sums := map[string][32]byte{}
	testbed.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if sums[path] = [32]byte{}; err == nil && !entry.IsDir() {
			sums[path] = sha256.Sum256(must(os.ReadFile(path)))
		}
		return err
	}))
	return sums
}

func refused(t testing.TB, err error, code string, words ...string) {
	t.Helper()
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != code {
		t.Fatalf("got %v, want the code %s", err, code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}

func rewrite(change func(data []byte) []byte) func(string) error {
	return func(path string) error { return os.WriteFile(path, change(must(os.ReadFile(path))), 0o600) }
}

func replaceWithForeign(options *bbolt.Options) func(string) error {
	return func(path string) error {
		err := os.Remove(path)
		db := must(bbolt.Open(path, 0o600, options))
		return errors.Join(err, churn(db, rand.New(rand.NewPCG(1, 1)), 2), db.Close())
	}
}

func TestDamageIsRefusedByNameAndLeftAlone(t *testing.T) {
	page, model := os.Getpagesize(), livedIn(t)
	snapshot := filepath.Join(snapshotsName, must(os.ReadDir(filepath.Join(model, snapshotsName)))[0].Name())
	type damage struct {
		file  string
		do    func(path string) error
		words string
	}
	flip := func(at int) func(string) error { return rewrite(func(d []byte) []byte { d[at] ^= 1; return d }) }
	swap := func(from, to string) func(string) error {
		return rewrite(func(d []byte) []byte { return bytes.ReplaceAll(d, []byte(from), []byte(to)) })
	}
	cases := []damage{
		{logName, swap("command 77", "command 78"), "entry 77 cannot be read: it fails its checksum"},
		{filepath.Join(snapshot, "state.bin"), flip(3), "state.bin is damaged: it fails its checksum"},
		{filepath.Join(snapshot, "state.bin"), os.Remove, "state.bin is damaged"},
		{filepath.Join(snapshot, "meta.json"), swap(`"Index":60`, `"Index":70`), "describes another snapshot"},
		{filepath.Join(snapshot, "meta.json"), flip(0), "entry 1 is neither there nor in a readable snapshot"},
		{snapshotsName, os.RemoveAll, "entry 1 is neither there nor in a readable snapshot"},
	}
	for _, file := range []string{fileName, logName} {
		cases = append(cases,
			damage{file, os.Remove, file + " is damaged: it is missing"},
			damage{file, rewrite(func([]byte) []byte { return nil }), file + " is damaged: it is empty"},
			damage{file, rewrite(func(d []byte) []byte { return d[:100] }), "second header is cut short"},
			damage{file, rewrite(func(d []byte) []byte { return d[:3*page] }), file + " is damaged: it is cut short"},
			damage{file, rewrite(func(d []byte) []byte { return bytes.Repeat([]byte("garbage"), len(d)/7) }), "is not that of a store"},
			damage{file, flip(40), "first header fails its checksum"},
			damage{file, flip(page + 40), "second header fails its checksum"},
			damage{file, rewrite(func(d []byte) []byte { clear(d[2*page:]); return d }), "is overwritten"},
			damage{file, replaceWithForeign(nil), file + " is a bbolt file that Osiris did not write"},
			damage{file, replaceWithForeign(complete(bbolt.Options{})), file + " is a bbolt file that Osiris did not write"},
		)
	}
	for _, c := range cases {
		dir := t.TempDir()
		testbed.Must(t, errors.Join(os.CopyFS(dir, os.DirFS(model)), c.do(filepath.Join(dir, c.file))))
		before := fingerprint(t, dir)
		_, opening := Open(dir)
		_, checking := CheckFolder(dir)
		_, compacting := Compact(dir)
		for _, err := range []error{opening, checking, compacting} {
			refused(t, err, api.CodeInvalid, dir, c.words, "osiris restore")
		}
		if !maps.Equal(before, fingerprint(t, dir)) {
			t.Errorf("the folder was changed, where %s", c.words)
		}
	}
}

// corrupt damages a file as disks and people do. Changes of single bytes favour the start of a page.
func corrupt(data []byte, random *rand.Rand) []byte {
	size := os.Getpagesize()
	used := (len(bytes.TrimRight(data, "\x00")) + size - 1) / size
	page := func() []byte { return data[random.IntN(used)*size:][:size] }
	for range 1 + random.IntN(3) {
		switch random.IntN(7) {
		case 0:
			clear(page()[random.IntN(8)*512:][:512])
		case 1:
			copy(page(), page())
		case 2:
			copy(page()[8:], page()[8:]) // under the right number, which makes loops
		case 3:
			page()[random.IntN(size)] ^= 1 << random.IntN(8)
		case 4, 5:
			page()[8+random.IntN(64)] = byte(random.Uint32())
		case 6:
			page()[8+random.IntN(256)] ^= 1 << random.IntN(8)
		}
	}
	if random.IntN(20) == 0 {
		return data[:random.IntN(used*size)]
	}
	return data
}

// A folder is refused untouched, or else bbolt's own check passes and it can be read and written.
func FuzzOpeningACorruptedFolder(f *testing.F) {
	model := livedIn(f)
	for seed := range uint64(150) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 0))
		testbed.Must(t, os.CopyFS(dir, os.DirFS(model)))
		victim := filepath.Join(dir, []string{fileName, fileName, logName}[random.IntN(3)])
		testbed.Must(t, rewrite(func(data []byte) []byte { return corrupt(data, random) })(victim))
		before := fingerprint(t, dir)
		db, err := Open(dir)
		if err != nil {
			if refused(t, err, api.CodeInvalid, victim); !maps.Equal(before, fingerprint(t, dir)) {
				t.Error("the folder was changed")
			}
			return
		}
		defer db.Close()
		db.NoSync = true
		contents(db)
		testbed.Must(t, churn(db, random, 2))
		testbed.Must(t, db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }))
		log := must(OpenLog(dir))
		defer log.Close()
		for index := uint64(61); index <= must(log.LastIndex()); index++ {
			var entry raft.Log
			if testbed.Must(t, log.GetLog(index, &entry)); !bytes.Equal(entry.Data, entryAt(index).Data) || entry.Term != 2 {
				t.Errorf("entry %d is %+v", index, entry)
			}
		}
	})
}

func contents(db *bbolt.DB) (all []string) {
	must(0, db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
			if bucket == nil {
				return nil
			}
			return bucket.ForEach(func(key, value []byte) error {
				all = append(all, fmt.Sprintf("%s/%s=%s", name, key, value))
				return nil
			})
		})
	}))
	return all
}

func TestARunningStoreIsCheckedWhileItCommits(t *testing.T) {
	dir := livedIn(t)
	db := open(t, dir)
	var writer sync.WaitGroup
	done := make(chan struct{})
	writer.Go(func() { must(0, churn(db, rand.New(rand.NewPCG(2, 2)), 200)); close(done) })
	defer writer.Wait()
	for writing := true; writing; must(Check(db)) {
		select {
		case <-done:
			writing = false
		default:
		}
	}
	const buckets = 4
	if report := must(Check(db)); int(report.Keys) != len(contents(db))+buckets {
		t.Errorf("counted %d keys of %d", report.Keys, len(contents(db))+buckets)
	}
	_, err := CheckFolder(dir)
	refused(t, err, api.CodeConflict, "in use")

	var root int64
	testbed.Must(t, db.View(func(tx *bbolt.Tx) error { root = int64(tx.Cursor().Bucket().Root()); return nil }))
	file := must(os.OpenFile(db.Path(), os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteAt(make([]byte, 16), root*int64(os.Getpagesize())))
	_, err = Check(db)
	refused(t, err, api.CodeInvalid, fmt.Sprintf("store.db is damaged: page %d is overwritten", root))
	refused(t, View(db, checkLogBuckets), api.CodeInvalid, "store.db is damaged")
}

func TestCompactionKeepsEverythingInLessRoom(t *testing.T) {
	dir := livedIn(t)
	db := open(t, dir)
	_, err := Compact(dir)
	refused(t, err, api.CodeConflict, "in use")
	want := contents(db)
	testbed.Must(t, db.Close())
	leftover := filepath.Join(dir, fileName+draftMark+"1")
	testbed.Must(t, os.WriteFile(leftover, []byte("of a compaction that crashed"), 0o600))

	compacted := must(Compact(dir))
	for i, name := range []string{fileName, logName} {
		if c := compacted[i]; c.Name != name || c.After >= c.Before || c.After != must(os.Stat(filepath.Join(dir, name))).Size() {
			t.Errorf("%s: %+v", name, c)
		}
	}
	if names := must(os.ReadDir(dir)); len(names) != 3 {
		t.Errorf("the folder holds %v", names)
	}
	db = open(t, dir)
	if !slices.Equal(contents(db), want) {
		t.Error("the contents differ")
	}
	testbed.Must(t, churn(db, rand.New(rand.NewPCG(3, 3)), 3))
	log := must(OpenLog(dir))
	defer log.Close()
	if must(log.FirstIndex()) != 41 || must(log.LastIndex()) != 100 || must(log.GetUint64(termKey)) != 2 {
		t.Error("the log differs")
	}
}
