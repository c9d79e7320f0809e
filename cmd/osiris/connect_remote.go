package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/certs"
)

func (a *app) connectByAddress(ctx context.Context, address string) (*api.Client, error) {
	ca, err := a.authorities()
	if err != nil {
		return nil, exitError{err, exitUsage}
	}
	switch {
	case strings.Contains(address, "://"):
	case ca != "":
		address = "https://" + address
	default:
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, usagef("%q is not the address of a peer: give a URL such as http://127.0.0.1:7470", address)
	}
	if u.Scheme == "http" && a.caFlag != "" {
		return nil, usagef("--ca verifies nothing at %s: write https://, or leave out --ca", address)
	}
	client := api.NewClient(api.Endpoint{URL: address, Token: strings.TrimSpace(os.Getenv("OSIRIS_TOKEN")), CA: ca})
	if err := client.Health(ctx); err != nil {
		return nil, exitf(exitNoPeer, "%w\n%s", err, remedyForAddress(err, u.Host))
	}
	return client, nil
}

// authorities returns the certificates to trust, or "" for the system's.
func (a *app) authorities() (string, error) {
	if a.caFlag != "" {
		return certs.ReadAuthorities("--ca", a.caFlag)
	}
	if path := os.Getenv("OSIRIS_CA"); path != "" {
		return certs.ReadAuthorities("OSIRIS_CA", path)
	}
	return "", nil
}

func remedyForAddress(err error, host string) string {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	invalid, unsound := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case errors.Is(err, api.ErrNeedsHTTPS):
		return "Use https://" + host + "."
	case errors.Is(err, http.ErrSchemeMismatch):
		return "The peer has no TLS. Use http://" + host + ", or start it with --tls-cert and --tls-key."
	case misnamed:
		return "Reach the peer by a name in its certificate's subjectAltName, or give it a certificate with this one."
	case unsound && invalid.Reason == x509.Expired:
		return "Renew the peer's certificate, or check this machine's clock."
	case unverified:
		return "To trust the peer, give its certificate, or that of its issuer, with --ca FILE or OSIRIS_CA."
	}
	return `Check that "osiris up" runs there, and that its --http address is this one.`
}
