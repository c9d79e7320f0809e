package service

import (
	"bytes"
	"strings"
)

const (
	maxMessage = 2 << 10 // bytes of a service's own words in a message
	maxCode    = 128

	shortestSecret = 4  // hiding less would only garble messages
	secretPrefix   = 12 // a secret is recognised by this much of it, since a message may have cut it short
)

// head returns the start of a service's text, fit for a message.
func head(s string) string {
	if len(s) > maxMessage {
		s = s[:maxMessage] + "..."
	}
	return strings.ToValidUTF8(strings.TrimSpace(s), "\uFFFD")
}

// tail is a writer that keeps the end of what it is given.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if excess := len(t.kept) - maxMessage; excess > 0 {
		t.kept, t.cut = append(t.kept[:0], t.kept[excess:]...), true
	}
	return len(p), nil
}

func (t *tail) String() string {
	kept := bytes.TrimSpace(t.kept)
	if !t.cut {
		return head(string(kept))
	}
	// Start at a whole word, which also keeps half a secret out.
	return "..." + head(string(kept[bytes.IndexAny(kept, " \n")+1:]))
}

// redact hides secrets in a message.
func redact(message string, secrets []string) string {
	for _, secret := range secrets {
		if len(secret) < shortestSecret {
			continue
		}
		var out strings.Builder
		for {
			at := strings.Index(message, secret[:min(len(secret), secretPrefix)])
			if at < 0 {
				break
			}
			end := at
			for end < len(message) && end-at < len(secret) && message[end] == secret[end-at] {
				end++
			}
			out.WriteString(message[:at] + "[hidden]")
			message = message[end:]
		}
		message = out.String() + message
	}
	return strings.ToValidUTF8(message, "\uFFFD")
}
