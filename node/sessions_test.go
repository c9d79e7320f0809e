package node

import (
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/driver"
)

func TestAPeerThatIsStillStartingRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	b := startOffBackbone(t, "b", a).peer.host.ID()
	var log strings.Builder
	s := &sessions{p: &peer{repo: a.peer.repo, driver: driver.New(), log: hclog.New(&hclog.LoggerOptions{Output: &log})}}
	if s.Unreachable(b); log.Len() > 0 {
		t.Errorf("before its first session: %s", &log)
	}
	s.Connected(b)
	if s.Unreachable(b); !strings.Contains(log.String(), "out of reach") {
		t.Errorf("after a session the log has %q", &log)
	}
}
