package doctor

import (
	"fmt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/disk"
)

// scantRoom is the free space that draws a warning, if it is also under a tenth of the disk.
const scantRoom = 1 << 30

func (e Evidence) disks(x *exam) string {
	tightest := ""
	for name, c := range e.answered {
		judgeRoom(x, name, c.Disk, c.Refusal)
		if c.Disk.Total > 0 && (tightest == "" || c.Disk.Free < e.Checkups[tightest].Disk.Free) {
			tightest = name
		}
	}
	if x.incomplete = tightest == ""; x.incomplete {
		return "their sizes are not known"
	}
	return fmt.Sprintf("the least free is %s, on %s", disk.Size(e.Checkups[tightest].Disk.Free), tightest)
}

func judgeRoom(x *exam, name string, usage disk.Usage, refusal string) {
	makeRoom := remedy{"Make room on that disk. A shorter --retain keeps less, and a stopped peer's files shrink with:", "osiris compact"}
	switch {
	case refusal != "":
		x.find(api.Problem, "disk_full", makeRoom, "On %s, %s.", name, refusal)
	case usage.Free < min(scantRoom, usage.Total/10):
		x.find(api.Warning, "disk_low", makeRoom, "The disk of %s has only %s of %s free.", name, disk.Size(usage.Free), disk.Size(usage.Total))
	}
}

func (e Evidence) stores(x *exam) string {
	var pending []string
	sound, size := 0, int64(0)
	for name, c := range e.answered {
		switch {
		case c.Store.Fault != "":
			x.find(api.Problem, "store_damaged", remedy{"Stop " + name + ", and replace it as that says. From a backup:", "osiris restore FILE --data NEW_FOLDER"},
				"On %s, %s.", name, c.Store.Fault)
		case c.Store.Checked:
			sound, size = sound+1, size+c.Store.Size
		default:
			pending = append(pending, name)
		}
	}
	summary := fmt.Sprintf("%d sound, %s in all", sound, disk.Size(size))
	if x.incomplete = len(pending) > 0; x.incomplete {
		summary += "; still being read on " + list(pending) + ", so ask again"
	}
	return summary
}

// Folder is what the data folder of a peer that does not answer shows.
type Folder struct {
	Dir       string
	Up        string // the command that starts the peer
	InUse     bool   // a process holds its lock
	Endpoint  bool   // api.json is there, which a peer removes when it stops
	Expulsion string // why the peer may not start, if it has left or was removed
	Disk      disk.Usage
	Store     Store
}

// JudgeFolder says why a peer does not answer.
func JudgeFolder(f Folder) api.Diagnosis {
	var v verdict
	v.check("peer", f.peer)
	v.check("store", func(x *exam) string {
		if f.Store.Fault != "" {
			x.find(api.Problem, "store_damaged", remedy{"To go on from a backup:", "osiris restore FILE --data NEW_FOLDER"}, "%s.", f.Store.Fault)
			return "refused"
		}
		if x.incomplete = !f.Store.Checked; x.incomplete {
			return "it is in use"
		}
		return "the store and the log are sound, " + disk.Size(f.Store.Size) + " in all"
	})
	v.check("disk", func(x *exam) string {
		if x.incomplete = f.Disk.Total == 0; x.incomplete {
			return "its size is not known"
		}
		judgeRoom(x, f.Dir, f.Disk, "")
		return disk.Size(f.Disk.Free) + " free"
	})
	return v.diagnosis()
}

func (f Folder) peer(x *exam) string {
	start := remedy{"Start it, with its usual flags added to:", f.Up}
	switch {
	case f.InUse:
		x.find(api.Problem, "peer_frozen", remedy{"Give it a moment. If this lasts, end that process, and add the peer's usual flags to:", f.Up},
			"A process holds %s, but does not answer: the peer is starting, stopping or frozen.", f.Dir)
		return "it does not answer"
	case f.Store.Fault != "":
		x.incomplete = true
		return "it cannot start on this folder"
	case f.Expulsion != "":
		x.find(api.Problem, "peer_expelled", remedy{"With a ticket from `osiris invite` on a member:", "osiris up --join TICKET --data NEW_FOLDER"},
			"It is no longer a member: %s.", f.Expulsion)
	case f.Endpoint:
		x.find(api.Problem, "peer_died", start, "The peer in %s ended without shutting down: it was killed, it crashed, or its machine went down.", f.Dir)
	default:
		x.find(api.Problem, "peer_stopped", start, "The peer in %s was shut down, or has not been started.", f.Dir)
	}
	return "it is not running"
}
