package driver

import (
	"iter"

	"github.com/osiris-hdb/osiris/internal/kv"
)

// disk gives out readers that outlast a view: each reads from the view of the present turn.
type disk struct {
	present kv.Disk
	views   uint64
}

func (d *disk) show(present kv.Disk) { d.present, d.views = present, d.views+1 }

func (d *disk) Volumes() []kv.Volume { return d.present.Volumes() }

func (d *disk) Reader(volume kv.Volume) kv.Reader { return &reader{disk: d, volume: volume} }

type reader struct {
	disk   *disk
	volume kv.Volume
	view   uint64
	inner  kv.Reader
}

func (r *reader) present() kv.Reader {
	if r.view != r.disk.views {
		r.view, r.inner = r.disk.views, r.disk.present.Reader(r.volume)
	}
	return r.inner
}

func (r *reader) Get(key string) []byte { return r.present().Get(key) }

func (r *reader) Ascend(from, to string) iter.Seq2[string, []byte] {
	return r.present().Ascend(from, to)
}

func (r *reader) Descend(from, to string) iter.Seq2[string, []byte] {
	return r.present().Descend(from, to)
}
