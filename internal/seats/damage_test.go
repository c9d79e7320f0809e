package seats

import (
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/garble"
)

type stored struct {
	volume kv.Volume
	kv.Write
}

// records returns all that a has stored.
func (r *rig) records() (all []stored) {
	for _, volume := range r.disks[1].Volumes() {
		for key, value := range r.disks[1].Reader(volume).Ascend("", "\xff") {
			all = append(all, stored{volume, kv.Write{Key: key, Value: value}})
		}
	}
	return all
}

// FuzzStoredRecords replaces or removes a record of a peer, which must go on or stop with a clear error.
func FuzzStoredRecords(f *testing.F) {
	db, err := datadir.Open(f.TempDir())
	testbed.Must(f, err)
	f.Cleanup(func() { db.Close() })
	r, seeded := newRig(f), map[byte]bool{}
	r.playUntil(sponsorStep, func(step int) {
		for i, record := range r.records() {
			if table := record.Key[0]; !seeded[table] {
				seeded[table] = true
				f.Add(uint8(step), uint16(i), []byte{}, uint32(0))
				f.Add(uint8(step), uint16(i), []byte{0xa0}, uint32(0))
				f.Add(uint8(step), uint16(i), []byte{0xff}, uint32(0))
				f.Add(uint8(step), uint16(i), record.Value, uint32(7919*i))
			}
		}
	})
	f.Fuzz(func(t *testing.T, step uint8, index uint16, value []byte, choice uint32) {
		r := newRig(t)
		r.playUntil(int(step)%storySteps, func(int) {})
		records := r.records()
		record := records[int(index)%len(records)]
		if record.Value = garble.Field(value, choice); len(record.Value) == 0 {
			record.Value = nil
		}
		r.disks[1].Apply([]kv.Change{{Volume: record.volume, Writes: []kv.Write{record.Write}}})
		r.unstorable = func() { t.Skip("the peer stops with the error of its commit") }
		err := datadir.View(db, func(*bbolt.Tx) error { // as a driver runs its host
			err := r.open(1)
			if err == nil {
				r.run(12)
				r.meddle()
				r.run(4)
			}
			return err
		})
		if err != nil && (!strings.Contains(err.Error(), db.Path()+" is damaged") || !strings.Contains(err.Error(), "osiris restore")) {
			t.Errorf("%q: %v", record.Key, err)
		}
	})
}
