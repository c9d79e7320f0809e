package pump

import (
	"errors"
	"testing"
)

func TestRequestsDuringARunFoldIntoOneMore(t *testing.T) {
	var group Group
	began, release := make(chan bool, 10), make(chan bool)
	p := group.New(func() error {
		began <- true
		<-release
		return nil
	})
	p.Kick()
	<-began
	for range 5 {
		p.Kick()
	}
	close(release)
	group.Close()
	if len(began) != 1 {
		t.Errorf("%d more runs, want 1", len(began))
	}
	if err := p.Run(t.Context()); !errors.Is(err, ErrClosed) {
		t.Errorf("a run after Close gave %v", err)
	}
}
