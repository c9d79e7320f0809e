// Package ticket writes and reads the one word with which a peer joins a cluster.
package ticket

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	prefix    = "osiris1" // ends in the format's version
	maxLength = 16 << 10
)

// Letters and digits only, so that no shell, URL or double click splits a ticket.
var alphabet = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Ticket says which cluster to join, proves an invitation, and says whom to ask.
type Ticket struct {
	Cluster  string    `cbor:"1,keyasint,omitempty"`
	Secret   []byte    `cbor:"2,keyasint,omitempty"`
	Contacts []Contact `cbor:"3,keyasint,omitempty"`
}

// Contact is a member. Its id is checked on connecting, so the secret is shown to nobody else.
type Contact struct {
	ID    transport.PeerID `cbor:"1,keyasint,omitempty"`
	Addrs []string         `cbor:"2,keyasint,omitempty"`
}

// Hash is all that a cluster keeps of a secret.
func Hash(secret []byte) []byte {
	sum := sha256.Sum256(secret)
	return sum[:]
}

// Encode returns the ticket as one word.
func (t Ticket) Encode() string {
	body := wire.Encode(t)
	return prefix + alphabet.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// Parse reads a ticket, which may have been saved by an editor or wrapped by a mail program.
func Parse(text string) (Ticket, error) {
	if len(text) > maxLength {
		return Ticket{}, refuse("this is too long to be a ticket")
	}
	text = strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), "")
	word, ok := strings.CutPrefix(text, prefix)
	if !ok {
		return Ticket{}, refuse("this is not a ticket, which begins with " + prefix)
	}
	var t Ticket
	body, ok := checked(word)
	if !ok || wire.Decode(body, &t) != nil || t.Cluster == "" || len(t.Secret) == 0 || len(t.Contacts) == 0 {
		return Ticket{}, refuse("the ticket is damaged or incomplete")
	}
	return t, nil
}

func checked(word string) (body []byte, ok bool) {
	data, err := alphabet.DecodeString(word)
	// The decoder overlooks spare bits in the last letter; encoding again does not.
	if err != nil || len(data) < crc32.Size || alphabet.EncodeToString(data) != word {
		return nil, false
	}
	body, sum := data[:len(data)-crc32.Size], data[len(data)-crc32.Size:]
	return body, crc32.ChecksumIEEE(body) == binary.BigEndian.Uint32(sum)
}

func refuse(cause string) error {
	return api.Errorf(api.CodeInvalid, "%s; give --join the whole word that `osiris invite` prints on a member", cause)
}
