package node

import (
	"cmp"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	defaultListen     = ":7471"
	defaultHTTP       = "127.0.0.1:7470"
	defaultRetain     = 7 * 24 * time.Hour
	defaultMaxBacklog = 100_000
)

// Config describes a peer. A new peer needs DataDir, and either Bootstrap or Join.
type Config struct {
	// Name is the peer's name in the cluster. It is fixed at the first start; by default the host name.
	Name string
	// DataDir holds the peer's identity and state. No two peers can share one.
	DataDir string
	// Bootstrap founds a new cluster. A peer that is already a member ignores it.
	Bootstrap bool
	// Join is a ticket from a member's Invite. A peer that is already a member ignores it.
	Join string

	// Listen is the HOST:PORT for other peers; by default port 7471 on every interface.
	Listen string
	// Advertise is the HOST:PORT that other peers should dial, if they cannot use Listen.
	Advertise string
	// HTTP is the HOST:PORT of the API; by default 127.0.0.1:7470.
	HTTP string
	// Hooks is a further HOST:PORT for webhooks, which serves nothing else; by default there is none.
	Hooks string
	// Metrics is a further HOST:PORT for /metrics, which serves nothing else; by default there is none.
	Metrics string
	// TLSCert and TLSKey are PEM files with which HTTP, Hooks and Metrics speak HTTPS, and nothing else. Renewed
	// files take effect with the next connection.
	TLSCert, TLSKey string
	// DisableMDNS stops the peer from looking on the local network for members that have moved.
	DisableMDNS bool
	// OffBackbone keeps the peer from becoming a voter, and from holding the whole cluster's metadata.
	OffBackbone bool

	// Labels describe all of the peer's services to `where` expressions.
	Labels map[string]string
	// Files are HCL files, or folders of them, whose service, trigger, source and view blocks the peer registers and keeps.
	Files []string
	// Services are Go functions that the peer provides while it runs.
	Services []Service

	// Retain is how long finished instances, their keys, and old versions of items are kept; by default 7 days.
	Retain time.Duration
	// MaxBacklog is how many calls of one service may wait on this peer; by default 100,000. From then
	// on, all peers refuse to start the processes that call it.
	MaxBacklog int
	// Logger gets the peer's log; by default it is discarded.
	Logger hclog.Logger
	// OTLP is the URL of an OpenTelemetry collector that takes traces over HTTP. By default it is that in
	// OTEL_EXPORTER_OTLP_ENDPOINT, and without one there are no traces.
	OTLP string
}

func (c Config) complete() (Config, error) {
	c.Listen, c.HTTP, c.Retain = cmp.Or(c.Listen, defaultListen), cmp.Or(c.HTTP, defaultHTTP), cmp.Or(c.Retain, defaultRetain)
	c.MaxBacklog = cmp.Or(c.MaxBacklog, defaultMaxBacklog)
	if c.Logger == nil {
		c.Logger = hclog.NewNullLogger()
	}
	switch {
	case c.DataDir == "":
		return c, api.Errorf(api.CodeInvalid, "a peer needs a data folder; set DataDir")
	case c.MaxBacklog < 0:
		return c, api.Errorf(api.CodeInvalid, "the limit of a backlog must be positive, not %d", c.MaxBacklog)
	case c.Retain < 0:
		return c, api.Errorf(api.CodeInvalid, "the time to retain instances must be positive, not %s", c.Retain)
	}
	return c, nil
}
