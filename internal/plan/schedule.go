package plan

import (
	"encoding/json"
	"time"
)

// Overlap says what becomes of an occurrence while an earlier one's instance has not ended.
type Overlap string

// The values of `overlap`.
const (
	OverlapSkip  Overlap = "skip"
	OverlapQueue Overlap = "queue"
	OverlapAllow Overlap = "allow"
)

// Schedule is a process's `schedule` block, with its defaults applied.
type Schedule struct {
	Cron     string          `cbor:"1,keyasint,omitempty"`
	Timezone string          `cbor:"2,keyasint,omitempty"`
	Input    json.RawMessage `cbor:"3,keyasint,omitempty"` // it has passed CheckInput
	Overlap  Overlap         `cbor:"4,keyasint,omitempty"`
	CatchUp  time.Duration   `cbor:"5,keyasint,omitempty"`
}

// ScheduleName returns the name that the firings of a process write, unless they may overlap.
func ScheduleName(process string) string { return "osiris/schedule/" + process }
