package seats

import (
	"testing"

	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/seating"
)

func TestNoCopyIsStagedOfASeatThatIsGone(t *testing.T) {
	const chunk = 5
	r := newRig(t)
	r.reseat(seating.Change{Remove: []seating.Peer{3}})
	r.run(20)
	late := &mirror.Packet{Kind: chunk, Seat: 3, Epoch: 1, Stream: 1, Serial: 1, Complete: true}
	if err := r.hosts[2].Receive(1, Envelope{Mirror: late}); err != nil {
		t.Fatal(err)
	}
	r.run(2)
	for _, volume := range r.disks[2].Volumes() {
		if label, _ := mirror.ReadLabel(r.disks[2].Reader(volume)); label.Seat == late.Seat {
			t.Errorf("b keeps %+v", label)
		}
	}
}

func TestAHostThatClosesHasNothingOverdue(t *testing.T) {
	r := newRig(t)
	r.run(20)
	h := r.hosts[1]
	h.keeper.Reseat(r.chart) // makes a review due
	h.Close()
	r.run(3)
	if deadline, due := h.Deadline(); due && deadline.Before(r.now) {
		t.Errorf("it would spin on a deadline %s ago", r.now.Sub(deadline))
	}
}
