package trigger

import "io/fs"

// The values of event.change.
const (
	created = "created"
	changed = "changed"
	removed = "removed"
)

// stamp tells one state of a file from another. The zero value is that of a file that is not there.
type stamp struct {
	Exists   bool   `cbor:"1,keyasint,omitempty"`
	Size     int64  `cbor:"2,keyasint,omitempty"`
	Modified int64  `cbor:"3,keyasint,omitempty"`
	Identity uint64 `cbor:"4,keyasint,omitempty"`
	Device   uint64 `cbor:"5,keyasint,omitempty"` // of its folder: on an overlay, a file's own may differ
}

func stampOf(file fs.FileInfo, device uint64) stamp {
	if !file.Mode().IsRegular() {
		return stamp{}
	}
	_, identity := identify(file)
	return stamp{Exists: true, Size: file.Size(), Modified: file.ModTime().UnixNano(), Identity: identity, Device: device}
}

// changeFrom names what happened to a file, or is empty if nothing did. A disk that is mounted anew
// may have another device number, and with it new identities for the same files.
func (s stamp) changeFrom(before stamp) string {
	switch {
	case s.Exists && !before.Exists:
		return created
	case before.Exists && !s.Exists:
		return removed
	case s.Size != before.Size, s.Modified != before.Modified, s.Device == before.Device && s.Identity != before.Identity:
		return changed
	}
	return ""
}
