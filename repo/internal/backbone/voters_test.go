package backbone

import (
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/transport"
)

// Each letter is a member: V the leader, v a voter, x a voter long silent, l a learner, k a silent
// learner, e an eligible peer, o any other, a a voter that is away, G a leader that is leaving.
var letters = map[rune]standing{
	'V': {role: Voter, up: true, able: true, eligible: true, leader: true},
	'v': {role: Voter, up: true, able: true, eligible: true},
	'a': {role: Voter},
	'G': {role: Voter, up: true, able: true, unfit: true, leader: true},
	'g': {role: Voter, up: true, able: true, unfit: true},
	'x': {role: Voter, unfit: true},
	'l': {role: Learner, eligible: true},
	'k': {role: Learner, unfit: true},
	'e': {eligible: true},
	'o': {},
}

func settle(t *testing.T, cluster string) string {
	members := []rune(cluster)
	for range 10 {
		var standings []standing
		for i, letter := range members {
			s := letters[letter]
			s.id = transport.PeerID(rune('0' + i))
			standings = append(standings, s)
		}
		at := func(id transport.PeerID) *rune { return &members[id[0]-'0'] }
		switch next := nextReshuffle(standings); {
		case next.promote != nil:
			for _, id := range next.promote {
				*at(id) = 'v'
			}
		case next.demote != "":
			*at(next.demote) = map[rune]rune{'v': 'l', 'x': 'k', 'a': 'k', 'g': 'k', 'V': '!', 'G': '!'}[*at(next.demote)]
		case next.crown != "":
			members[slices.Index(members, 'G')], *at(next.crown) = 'g', 'V'
		case next.dismiss != "":
			*at(next.dismiss) = 'e'
		default:
			return string(members)
		}
	}
	t.Fatalf("%s never settles", cluster)
	return ""
}

func TestVotersSettle(t *testing.T) {
	for _, c := range []string{
		"V V", "Ve Ve", "Veoo Veoo", "Vee Vvv", "Voeee Vovve", "Veeeee Vvveee", "Veeeeee Vvvvvee",
		"Vv Ve", "vV eV", "Vvl Vvv", "Vlk Vek", "Vvvv Vvve", "Vvvvv Vvvvv",
		"Vvx Vvx", "Vvxe Vvkv", "Vvlv Vvev", "Vvvxxee Vvvkkvv",
		"Vvae Vvae", "Vavv Vkvv", "Vvge Vvkv", "Gvv Gvv", "Gvve kVvv", "Ge kV", "Go Go",
	} {
		before, want, _ := strings.Cut(c, " ")
		if got := settle(t, before); got != want {
			t.Errorf("%s settles as %s, want %s", before, got, want)
		}
	}
}
