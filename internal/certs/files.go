// Package certs reads the certificates of the HTTP API, and says what is wrong with them.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/value"
)

// maxFileSize is several times that of a system's whole bundle of authorities.
const maxFileSize = 4 << 20

// A file is the text of a PEM file, with the words that name it in errors.
type file struct{ name, text string }

func readFile(flag, path string) (file, error) {
	f := file{name: flag + " " + path}
	info, err := os.Stat(path)
	var text []byte
	switch {
	case err != nil:
	case !info.Mode().IsRegular(): // a pipe cannot be read again
		err = errors.New("it is not a regular file")
	case info.Size() > maxFileSize:
		err = fmt.Errorf("it is larger than the limit of %d MiB", maxFileSize>>20)
	default:
		text, err = os.ReadFile(path)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return f, fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	text, _ = value.ToUTF8(text) // what is not text has no PEM block, which is reported later
	f.text = string(text)
	return f, nil
}

// first returns the first block whose type ends so, or nil.
func (f file) first(kind string) *pem.Block {
	block, rest := pem.Decode([]byte(f.text))
	for block != nil && !strings.HasSuffix(block.Type, kind) {
		block, rest = pem.Decode(rest)
	}
	return block
}

func (f file) certificate() (*x509.Certificate, error) {
	block := f.first("CERTIFICATE")
	switch {
	case block == nil && f.first("PRIVATE KEY") != nil:
		return nil, fmt.Errorf("%s holds a key and no certificate: name the certificate's file", f.name)
	case block == nil:
		return nil, fmt.Errorf(`%s holds no certificate: give a PEM file, which has "-----BEGIN CERTIFICATE-----"`, f.name)
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("the certificate in %s is damaged: %w", f.name, err)
	}
	return certificate, nil
}

// ReadAuthorities returns the PEM text of a file of certificates to trust. The flag names it in errors.
func ReadAuthorities(flag, path string) (string, error) {
	f, err := readFile(flag, path)
	if err == nil {
		_, err = f.certificate()
	}
	return f.text, err
}

func parsePair(cert, key file, now time.Time) (*tls.Certificate, error) {
	leaf, err := cert.certificate()
	if err != nil {
		return nil, err
	}
	switch block := key.first("PRIVATE KEY"); {
	case block == nil:
		return nil, fmt.Errorf(`%s holds no private key: give a PEM file, which has "PRIVATE KEY-----"`, key.name)
	case block.Type == "ENCRYPTED PRIVATE KEY" || strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED"):
		return nil, fmt.Errorf(`%s is encrypted, and a peer cannot ask for a passphrase: `+
			`make a plain copy with "openssl pkey -in FILE -out COPY"`, key.name)
	}
	pair, err := tls.X509KeyPair([]byte(cert.text), []byte(key.text))
	if err != nil {
		return nil, fmt.Errorf("%s is not the key of the first certificate in %s (%w): "+
			"give the key that it was made for, and put it before its issuers", key.name, cert.name, err)
	}
	pair.Leaf = leaf
	return &pair, checkDates(cert, leaf, now)
}

func checkDates(f file, leaf *x509.Certificate, now time.Time) error {
	switch {
	case now.After(leaf.NotAfter):
		return fmt.Errorf("the certificate in %s expired at %s: renew it", f.name, leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		return fmt.Errorf("the certificate in %s is not valid before %s: check this machine's clock", f.name, leaf.NotBefore.Format(time.RFC3339))
	}
	return nil
}
