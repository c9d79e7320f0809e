package node

import (
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestTLS(t *testing.T) {
	base := filepath.Join(t.TempDir(), "peer")
	testbed.Certify(t, base, "127.0.0.1", time.Now().Add(time.Hour))
	config := loopback(t, "a", nil)
	config.TLSCert, config.TLSKey, config.Hooks = base+".crt", base+".key", "127.0.0.1:0"
	n := start(t, config)
	remote := api.Endpoint{CA: string(must(os.ReadFile(config.TLSCert)))}

	client := http.Client{Transport: &http.Transport{TLSClientConfig: remote.TLSConfig(), DisableKeepAlives: true}}
	response, err := client.Post(n.peer.hooksURL+api.HookPrefix+"none", "text/plain", nil)
	testbed.Must(t, err)
	defer response.Body.Close()
	if response.TLS == nil || response.StatusCode != http.StatusNotFound {
		t.Errorf("webhooks answer %s, with TLS %v", response.Status, response.TLS)
	}

	for version, allowed := range map[uint16]bool{tls.VersionTLS11: false, tls.VersionTLS12: true} {
		old := remote.TLSConfig()
		old.MinVersion, old.MaxVersion = version, version
		connection, err := tls.Dial("tcp", strings.TrimPrefix(n.URL(), "https://"), old)
		if err == nil {
			connection.Close()
		}
		if (err == nil) != allowed {
			t.Errorf("%s: %v", tls.VersionName(version), err)
		}
	}

	// What api.json says to trust outlasts a restart and a renewal, and fits no other peer.
	local := must(api.ReadEndpoint(config.DataDir))
	testbed.Must(t, n.Close())
	testbed.Certify(t, base, "elsewhere.example", time.Now().Add(time.Hour))
	local.URL = start(t, config).URL()
	testbed.Must(t, api.NewClient(local).Health(t.Context()))
	config.DataDir = t.TempDir()
	local.URL = start(t, config).URL()
	if err := api.NewClient(local).Health(t.Context()); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("another peer: %v", err)
	}
}

// listenerAt only claims an address, since tests open no port to the network.
type listenerAt struct {
	net.Listener
	ip string
}

func (l listenerAt) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(l.ip)} }

func TestAnOpenAPIWithoutTLSIsWarnedOf(t *testing.T) {
	for ip, warned := range map[string]bool{"127.0.0.1": false, "::1": false, "::": true, "192.0.2.1": true} {
		var log strings.Builder
		p := &peer{log: hclog.New(&hclog.LoggerOptions{Output: &log})}
		testbed.Must(t, p.prepareTLS(nil, listenerAt{ip: ip}))
		if strings.Contains(log.String(), "without TLS") != warned {
			t.Errorf("%s: the log has %q", ip, log.String())
		}
	}
}
