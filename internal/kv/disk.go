package kv

import (
	"maps"
	"slices"
)

// Volume numbers a key space of a peer's store. Each holds one copy of a seat.
type Volume uint32

// Disk is a view of all volumes.
type Disk interface {
	// Volumes lists, in order, those that have been written to.
	Volumes() []Volume
	Reader(Volume) Reader
}

// Change is one volume's part of a commit: its removal, or writes to be made in order.
type Change struct {
	Volume Volume
	Drop   bool
	Writes []Write
}

// MemoryDisk is a Disk for running a peer in virtual time.
type MemoryDisk map[Volume]*Memory

// Apply makes the changes.
func (d MemoryDisk) Apply(changes []Change) {
	for _, change := range changes {
		if change.Drop {
			delete(d, change.Volume)
		} else {
			d.memory(change.Volume).Apply(change.Writes)
		}
	}
}

// Volumes implements Disk.
func (d MemoryDisk) Volumes() []Volume {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d)), func(v Volume) bool { return d[v].tree.Len() == 0 })
}

// Reader implements Disk.
func (d MemoryDisk) Reader(v Volume) Reader { return d.memory(v) }

func (d MemoryDisk) memory(v Volume) *Memory {
	if d[v] == nil {
		d[v] = &Memory{}
	}
	return d[v]
}
