package node

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// diagnosed waits until the doctor has just those findings, and returns all that it says.
func diagnosed(t *testing.T, n *Node, want string) string {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		diagnosis := must(api.NewClient(n.peer.endpoint).Doctor(t.Context()))
		var codes []string
		for _, f := range diagnosis.Findings {
			if f.Code != "disk_low" { // that is up to the machine
				codes = append(codes, f.Code)
			}
		}
		if strings.Join(codes, " ") == want {
			return fmt.Sprint(diagnosis)
		} else if time.Now().After(deadline) {
			t.Fatalf("got %v, want %q", diagnosis, want)
		}
	}
}

func TestTheDoctorFindsWhatIsWrongOnOtherPeers(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	diagnosed(t, a, "")
	deploy(t, a, inFlight[strings.Index(inFlight, `process "sticks"`):]+"\n"+mirroredHolder)
	if said := diagnosed(t, a, "no_provider no_provider few_peers"); !strings.Contains(said, `"undo"`) {
		t.Error(said)
	}
	refuses := Func("undo", func(context.Context, any) (any, error) { return nil, &Error{Code: "no", Message: "never"} })
	b := at{t, start(t, loopback(t, "b", a, echo("echo"), refuses))}
	register(t, b.Node, t.TempDir(), triggerBlock("t", hookSource))
	stuck, event := b.ends(b.begin("sticks", nil), api.Stuck).ID, fire(t, b.Node, "{}")
	if said := diagnosed(t, a, "stuck failed_events few_peers"); !strings.Contains(said, "retry "+stuck) || !strings.Contains(said, "cancel "+event) {
		t.Error(said)
	}
	stop(t, b.Node)
	diagnosed(t, a, "peer_down providers_down providers_down few_peers")
	absence := seating.Absence{Peer: b.peer.repo.Self().Peer, Until: time.Now().Add(time.Hour).UnixNano()}
	testbed.Must(t, a.peer.repo.Reseat(t.Context(), seating.Change{Away: &absence}))
	diagnosed(t, a, "few_peers")
}

func TestTheDoctorSeesAWrongAddressBehindAnOpenConnection(t *testing.T) {
	t.Parallel()
	mute := must(net.Listen("tcp", "127.0.0.1:0")) // it takes connections, as a frozen peer does
	defer mute.Close()
	a := start(t, loopback(t, "a", nil))
	config := loopback(t, "b", a)
	config.Advertise = mute.Addr().String()
	start(t, config)
	if said := diagnosed(t, a, "one_way"); !strings.Contains(said, "a cannot dial b at "+config.Advertise) {
		t.Error(said)
	}
}
