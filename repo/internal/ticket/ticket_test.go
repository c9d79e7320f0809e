package ticket

import (
	"errors"
	"reflect"
	"regexp"
	"testing"

	"github.com/libp2p/go-libp2p/core/test"

	"github.com/osiris-hdb/osiris/internal/api"
)

func sample(t testing.TB) Ticket {
	contact := Contact{ID: test.RandPeerIDFatal(t), Addrs: []string{"/ip4/127.0.0.1/tcp/7471"}}
	return Ticket{Cluster: "c1", Secret: []byte("0123456789abcdef"), Contacts: []Contact{contact}}
}

func TestATicketIsOneWordThatSurvivesEditors(t *testing.T) {
	want := sample(t)
	word := want.Encode()
	if !regexp.MustCompile(`^[a-z0-9]+$`).MatchString(word) {
		t.Fatalf("not a plain word: %s", word)
	}
	for _, text := range []string{word, "\ufeff" + word + "\r\n", " " + word[:40] + "\n" + word[40:]} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %+v, %v", text, got, err)
		}
	}
}

func TestEveryWrongOrMissingLetterIsNoticed(t *testing.T) {
	word := sample(t).Encode()
	for i := range word {
		mangled := []string{word[:i], word[:i] + word[i+1:]}
		for _, letter := range "abz27" {
			if byte(letter) != word[i] {
				mangled = append(mangled, word[:i]+string(letter)+word[i+1:])
			}
		}
		for _, text := range mangled {
			if _, err := Parse(text); err == nil {
				t.Fatalf("accepted %s, made from %s", text, word)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f).Encode())
	f.Add(Ticket{}.Encode())
	f.Add(prefix)
	f.Fuzz(func(t *testing.T, text string) {
		ticket, err := Parse(text)
		if err != nil {
			if refusal := new(api.Error); !errors.As(err, &refusal) || refusal.Code != api.CodeInvalid {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		if again, err := Parse(ticket.Encode()); err != nil || again.Encode() != ticket.Encode() {
			t.Fatalf("%+v came back as %+v, %v", ticket, again, err)
		}
	})
}
