package api

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const endpointFile = "api.json"

// Endpoint is how to reach a peer's API. A running peer keeps it in api.json in its data folder.
type Endpoint struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	// CA is the PEM text of all certificates to trust for an https URL; without it, the system's are.
	CA string `json:"ca,omitempty"`
	// ServerName is the name to ask for and to verify, in place of the URL's host.
	ServerName string `json:"server_name,omitempty"`
}

// TLSConfig verifies the peer as the endpoint says. A damaged CA trusts nobody.
func (e Endpoint) TLSConfig() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: e.ServerName}
	if e.CA != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(e.CA))
	}
	return config
}

// WriteEndpoint replaces api.json in one step, with a file that only its owner can read.
func WriteEndpoint(dir string, endpoint Endpoint) error {
	text, err := Encode(endpoint)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, endpointFile+".*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(dir, endpointFile))
}

// ReadEndpoint reads api.json. If there is none, the error matches fs.ErrNotExist.
func ReadEndpoint(dir string) (Endpoint, error) {
	path := filepath.Join(dir, endpointFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return Endpoint{}, err
	}
	var endpoint Endpoint
	if json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &endpoint) != nil || endpoint.URL == "" {
		return Endpoint{}, fmt.Errorf("%s is damaged: restart the peer to have it written again", path)
	}
	return endpoint, nil
}

// RemoveEndpoint removes api.json, if it is there.
func RemoveEndpoint(dir string) error {
	if err := os.Remove(filepath.Join(dir, endpointFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
