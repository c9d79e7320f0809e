package trigger

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	signatureHeader = "X-Hub-Signature-256"
	// checkSecretEvery is how soon a secret that has gone missing is shown.
	checkSecretEvery = 5 * time.Second
)

var credentials = []string{"authorization", "proxy-authorization", "cookie", "x-api-key", "x-auth-token", "x-gitlab-token"}

var (
	errUnproven = api.Errorf(api.CodeUnauthorized, `the secret is missing or wrong: send "Authorization: Bearer SECRET", or "`+
		signatureHeader+`: sha256=HEX" with the HMAC-SHA256 of the body`)
	errNoSecret = api.Errorf(api.CodeUnavailable, "the peer cannot read this webhook's secret; `osiris triggers` there says why")
	errTooLarge = api.Errorf(api.CodeTooLarge, "the body is larger than the limit of %d MiB", value.MaxSize>>20)
)

// webhook has no position: its sender repeats a request until that is acknowledged.
type webhook struct {
	secret   setting
	unproven atomic.Int64 // see unprovenBody
}

func (d *decoder) webhook(body *hclsyntax.Body) Source {
	d.report(source.Schema{Required: []string{"secret"}, Optional: []string{"id"}}.Check(body, "a webhook block"))
	d.trigger.ID = d.overEvent(body, "id", evaluates)
	return &webhook{secret: d.peerSetting(body, "secret")}
}

func (h *webhook) Check() (string, error) {
	_, err := h.secret.get()
	return "", err
}

func (h *webhook) Run(ctx context.Context, feed Feed) error {
	for {
		if _, err := h.Check(); err != nil {
			return err
		}
		if feed.Report(nil); !pause(ctx, checkSecretEvery) {
			return nil
		}
	}
}

func (h *webhook) Receive(r *http.Request, feed Feed) (string, error) {
	secret, err := h.secret.get()
	if err != nil {
		feed.Report(err)
		return "", errNoSecret
	}
	raw, err := h.readProven(r, strings.TrimSpace(secret)) // a file ends in a line end, which no header can hold
	if err != nil {
		return "", err
	}
	body, err := parseBody(r.Header, raw)
	if err != nil {
		return "", err
	}
	event := value.Object(value.Member{Key: "body", Value: body}, value.Member{Key: "headers", Value: headers(r)})
	ids, err := feed.Emit([]json.RawMessage{event}, nil)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// readProven returns the body of a request whose sender knows the secret.
func (h *webhook) readProven(r *http.Request, secret string) ([]byte, error) {
	bearer := api.HasBearer(r, secret)
	digits, signed := strings.CutPrefix(r.Header.Get(signatureHeader), "sha256=")
	signature, err := hex.DecodeString(digits)
	if !bearer && (!signed || err != nil || len(signature) != sha256.Size) {
		return nil, errUnproven
	}
	if r.ContentLength > value.MaxSize {
		return nil, errTooLarge
	}
	reader := io.LimitReader(r.Body, value.MaxSize+1)
	if !bearer {
		metered := &unprovenBody{Reader: reader, total: &h.unproven}
		defer metered.release()
		reader = metered
	}
	body, err := io.ReadAll(reader)
	switch {
	case errors.Is(err, errCrowded):
		return nil, errCrowded
	case err != nil:
		return nil, api.Errorf(api.CodeInvalid, "the request's body cannot be read: %v", err)
	case len(body) > value.MaxSize:
		return nil, errTooLarge
	case bearer:
		return body, nil
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	if !hmac.Equal(mac.Sum(nil), signature) {
		return nil, errUnproven
	}
	return body, nil
}

// withheld reports whether a header, named in lower case, stays out of events.
func withheld(name string) bool {
	return slices.Contains(credentials, name) || strings.Contains(name, "signature")
}

func headers(r *http.Request) json.RawMessage {
	members := []value.Member{{Key: "host", Value: value.String(r.Host)}}
	for _, header := range slices.Sorted(maps.Keys(r.Header)) {
		if name := strings.ToLower(header); !withheld(name) {
			members = append(members, value.Member{Key: name, Value: value.String(strings.Join(r.Header[header], ", "))})
		}
	}
	return value.Object(members...)
}
