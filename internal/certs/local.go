package certs

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"time"
)

// LocalName is the host that a Local certificate names. No real one can have it.
const LocalName = "osiris.invalid"

// Local is the certificate that a peer makes for the readers of its api.json. They verify it in full,
// and yet need not care whom the administrator's certificate names, who signed it or when it is renewed.
type Local struct{ certificate tls.Certificate }

// NewLocal gives the same certificate for the same secret, so a client outlasts a restart of its peer.
func NewLocal(secret []byte) (Local, error) {
	seed, err := hkdf.Key(sha256.New, secret, nil, "osiris local certificate", ed25519.SeedSize)
	if err != nil {
		return Local{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		SerialNumber:          big.NewInt(1),
		Subject:               pkix.Name{CommonName: LocalName},
		DNSNames:              []string{LocalName},
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's "never"
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return Local{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}}, err
}

// PEM returns the certificate without its key.
func (l Local) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.certificate.Certificate[0]}))
}
