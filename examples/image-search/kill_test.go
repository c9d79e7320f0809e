//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/index"
	"github.com/osiris-hdb/osiris/examples/image-search/internal/sample"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// album changes a folder at random, and knows what its index should hold.
type album struct {
	*testing.T
	dir      string
	random   *rand.Rand
	files    []string
	families map[string]string // by name, for the files that are sound
}

func (a *album) add() {
	n := a.random.Uint32()
	name := fmt.Sprintf("trip %d/%d.%s", n%7, n, []string{"png", "PNG", "jpg", "JPEG"}[n%4])
	a.files = append(a.files, name)
	a.paint(name)
}

// paint writes a new picture, and cuts one in eight short.
func (a *album) paint(name string) {
	family := sample.Families[a.random.IntN(len(sample.Families))]
	content := encode(a.T, name, family.Draw(a.random.Uint64(), 80))
	a.families[name] = family.Name
	if a.random.IntN(8) == 0 {
		content = content[:a.random.IntN(len(content)/2)]
		delete(a.families, name)
	}
	write(a.T, filepath.Join(a.dir, name), content)
}

func (a *album) change() { a.paint(a.files[a.random.IntN(len(a.files))]) }

func (a *album) remove() {
	i := a.random.IntN(len(a.files))
	testbed.Must(a, os.Remove(filepath.Join(a.dir, a.files[i])))
	delete(a.families, a.files[i])
	a.files = slices.Delete(a.files, i, i+1)
}

// fleet is a process for each role.
type fleet struct {
	*testing.T
	data, pictures, ticket string
	peers                  map[string]*testbed.Process
}

func (f *fleet) start(role string) {
	args := []string{"-role", role, "-data", filepath.Join(f.data, role)}
	if role == libraryRole {
		f.peers[role] = start(f.T, append(args, f.pictures)...)
		f.ticket = printed(f.T, f.peers[role], `-join (\S+)`)
	} else {
		f.peers[role] = start(f.T, append(args, "-join", f.ticket)...)
		printed(f.T, f.peers[role], `peer (\S+) is up.`)
	}
}

func (f *fleet) indexing() bool {
	text, err := os.ReadFile(filepath.Join(f.data, libraryRole, libraryRole, "api.json"))
	testbed.Must(f, err)
	var api struct{ URL, Token string }
	testbed.Must(f, json.Unmarshal(text, &api))
	return indexing(f.Context(), api.URL, api.Token)
}

func (f *fleet) stored() int { return strings.Count(f.peers["index"].Output(), "indexing") }

func TestIndexFollowsItsFolderThroughKills(t *testing.T) {
	const seed = 4
	a := &album{T: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 0)), families: map[string]string{}}
	f := &fleet{T: t, data: t.TempDir(), pictures: a.dir, peers: map[string]*testbed.Process{}}
	roles := append([]string{libraryRole}, memberRoles...)
	for _, role := range roles {
		f.start(role)
	}

	// Each round kills while its pictures are being indexed, and goes on changing files meanwhile.
	rounds := [][]string{{"library"}, {"colour"}, {"texture"}, {"index"}, {"library", "index"}}
	a.random.Shuffle(len(rounds), func(i, j int) { rounds[i], rounds[j] = rounds[j], rounds[i] })
	for _, victims := range rounds {
		moment := f.stored() + 1 + a.random.IntN(30)
		for range 100 {
			a.add()
		}
		testbed.Eventually(t, "pictures are being stored", func() bool { return f.stored() >= moment })
		for _, role := range victims {
			f.peers[role].Kill()
		}
		for range 20 {
			a.change()
			a.remove()
			a.change()
		}
		for _, role := range victims {
			f.start(role)
		}
	}

	// The trigger reports this file after all the changes before it.
	const last = "zz last.png"
	write(t, filepath.Join(a.dir, last), encode(t, last, sample.Families[0].Draw(seed, 80)))
	a.families[last] = sample.Families[0].Name
	testbed.Eventually(t, "the last update has ended", func() bool {
		return strings.Contains(f.peers["index"].Output(), last) && !f.indexing()
	})
	for _, role := range roles {
		f.peers[role].Kill()
	}

	scratch := t.TempDir()
	finish(t, start(t, "-data", scratch, "-page", filepath.Join(scratch, "page.html"), a.dir), 0)
	survivor, got := load(t, filepath.Join(f.data, "index"))
	_, want := load(t, scratch)
	if names, sound := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(a.families)); !slices.Equal(names, sound) || len(want) != len(sound) {
		t.Fatalf("the index holds %q, and the one from scratch %d pictures; want %q", names, len(want), sound)
	}
	for name, entry := range got {
		if !reflect.DeepEqual(entry, want[name]) {
			t.Errorf("the entry of %s differs from the one built from scratch", name)
		}
		nearest, err := survivor.Nearest(entry.Path, 3)
		testbed.Must(t, err)
		for _, match := range nearest {
			other, err := survivor.Get(match.Path)
			if err != nil || a.families[other.Name] != a.families[name] {
				t.Errorf("near %s (%s) is %s (%s): %v", name, a.families[name], other.Name, a.families[other.Name], err)
			}
		}
	}
}

func load(t *testing.T, data string) (*index.Index, map[string]index.Entry) {
	pictures, err := index.Open(filepath.Join(data, "index.db"))
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, pictures.Close()) })
	paths, err := pictures.Paths()
	testbed.Must(t, err)
	byName := map[string]index.Entry{}
	for _, path := range paths {
		entry, err := pictures.Get(path)
		testbed.Must(t, err)
		byName[entry.Name] = entry
	}
	return pictures, byName
}
