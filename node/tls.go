package node

import (
	"crypto/tls"
	"net"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/certs"
)

// openCertificate returns nil for a peer without TLS.
func openCertificate(config Config) (*certs.Pair, error) {
	switch {
	case config.TLSCert == "" && config.TLSKey == "":
		return nil, nil
	case config.TLSCert == "" || config.TLSKey == "":
		return nil, api.Errorf(api.CodeInvalid, "TLS needs both --tls-cert and --tls-key; if one file holds both, name it twice")
	}
	pair, err := certs.Open(config.TLSCert, config.TLSKey, config.Logger.Named("api"))
	return pair, invalid(err)
}

// prepareTLS has api.json say what to trust, if the peer has a certificate.
func (p *peer) prepareTLS(pair *certs.Pair, listener net.Listener) error {
	if pair == nil {
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			p.log.Named("api").Warn("the API is open to the network without TLS, so its token can be overheard; "+
				"give --tls-cert and --tls-key, or keep --http on loopback", "address", p.config.HTTP)
		}
		return nil
	}
	self, err := p.loadIdentity()
	if err != nil {
		return err
	}
	local, err := certs.NewLocal(self.Key)
	if err != nil {
		return err
	}
	p.tls, p.endpoint.CA, p.endpoint.ServerName = pair.Config(local), local.PEM(), certs.LocalName
	return nil
}

func (p *peer) secured(listener net.Listener) net.Listener {
	if p.tls == nil {
		return listener
	}
	return tls.NewListener(listener, p.tls)
}
