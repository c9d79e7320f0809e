package certs

import (
	"cmp"
	"crypto/tls"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// Pair is a certificate and its key, which follows their files as they are renewed.
type Pair struct {
	certPath, keyPath string
	log               hclog.Logger

	mutex     sync.Mutex
	cert, key file // that served came from
	served    *tls.Certificate
	complaint string // the last, so that it is logged once
}

// Open refuses files that no client could accept.
func Open(certPath, keyPath string, log hclog.Logger) (*Pair, error) {
	p := &Pair{certPath: certPath, keyPath: keyPath, log: log}
	return p, p.refresh()
}

// current reads the files for each handshake, which costs far more than that. Unlike a watch or a
// time stamp, it notices every way of replacing them.
func (p *Pair) current() *tls.Certificate {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err := p.refresh(); err == nil {
		p.complaint = ""
	} else if err.Error() != p.complaint {
		p.complaint = err.Error()
		p.log.Warn("the TLS files are not usable, so the last good certificate stays in use", "error", err)
	}
	return p.served
}

func (p *Pair) refresh() error {
	cert, certErr := readFile("--tls-cert", p.certPath)
	key, keyErr := readFile("--tls-key", p.keyPath)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return err
	}
	if cert == p.cert && key == p.key {
		return checkDates(cert, p.served.Leaf, time.Now())
	}
	pair, err := parsePair(cert, key, time.Now())
	if err != nil {
		return err
	}
	p.cert, p.key, p.served = cert, key, pair
	p.log.Info("serving a TLS certificate", "file", p.certPath, "expires", pair.Leaf.NotAfter.Format(time.RFC3339))
	if len(pair.Leaf.DNSNames)+len(pair.Leaf.IPAddresses) == 0 {
		p.log.Warn("clients will refuse the certificate, since it has no subjectAltName; make one that lists this machine's name there", "file", p.certPath)
	}
	return nil
}

// Config serves the pair to all but those who ask for LocalName, who get local.
func (p *Pair) Config(local Local) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName == LocalName {
				return &local.certificate, nil
			}
			return p.current(), nil
		},
	}
}
