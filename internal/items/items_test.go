package items

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

type memory struct{ kv.Memory }

func (m *memory) Put(key string, value []byte) { m.Apply([]kv.Write{{Key: key, Value: value}}) }
func (m *memory) Delete(key string)            { m.Put(key, nil) }

func mustParse(text string) Pattern {
	pattern, err := ParsePattern(text)
	if err != nil {
		panic(err)
	}
	return pattern
}

func randomPath(r *rand.Rand, most int, segments ...string) string {
	path := make([]string, 1+r.IntN(most))
	for i := range path {
		path[i] = segments[r.IntN(len(segments))]
	}
	return strings.Join(path, "/")
}

// matches is the definition of a match.
func matches(pattern, key []string) bool {
	switch {
	case len(pattern) == 0:
		return len(key) == 0
	case pattern[0] == "**":
		return matches(pattern[1:], key) || len(key) > 0 && matches(pattern, key[1:])
	}
	return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && matches(pattern[1:], key[1:])
}

func TestPatternsMatchAsDefined(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		text, key := randomPath(r, 5, "a", "a!", "é", "*", "**"), randomPath(r, 5, "a", "a!", "é")
		pattern := mustParse(text)
		from, to := pattern.bounds("")
		if want := matches(strings.Split(text, "/"), strings.Split(key, "/")); pattern.Match(key) != want || want && (key < from || key >= to) {
			t.Fatalf("%q against %q, within [%q, %q): want %v", key, text, from, to, want)
		}
	}
}

func TestBadKeysAndPatternsAreRefused(t *testing.T) {
	for key, want := range map[string]string{
		"": "empty", "/a": "segment", "a/": "segment", "a/../b": "segment", "a\n": "control", "\xff": "UTF-8", "a/*": "pattern",
		strings.Repeat("k", MaxKey+1): "1024", strings.Repeat("k/", maxSegments) + "k": "64",
	} {
		if err := CheckKey(key); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want a word about %s", key, err, want)
		}
	}
	for _, text := range []string{"a*", "a/***", "a//*"} {
		if _, err := ParsePattern(text); err == nil {
			t.Errorf("the pattern %q passed", text)
		}
	}
}

func FuzzCursorAndPattern(f *testing.F) {
	all := mustParse("")
	f.Add(Cursor{Cluster: checksum("c"), Pattern: checksum("**"), Places: map[wire.Seat]Place{1: {Stage: Listing, After: "a"}}}.ID(), "a/**/b/*")
	f.Fuzz(func(t *testing.T, id, text string) {
		if pattern, err := ParsePattern(text); err == nil && CheckKey(id) == nil && len(id) < 32 && len(text) < 32 {
			if pattern.Match(id) != matches(pattern.segments, strings.Split(id, "/")) {
				t.Errorf("%q against %q", id, text)
			}
		}
		cursor, _ := ParseID(id, "c", all)
		for _, place := range cursor.Places {
			Read(&memory{}, all, place)
		}
	})
}

const (
	retention = 50 * time.Second
	owner     = wire.Seat(1)
)

// world is an owner, a watcher and a holder of copies, beside a model that forgets nothing.
type world struct {
	*testing.T
	r    *rand.Rand
	now  time.Time
	log  memory
	live map[string]Entry // the model's items
	made []Entry          // and every version
	once map[string]Entry

	pattern  Pattern
	place    Place
	placed   time.Time // when the watcher last had all of the log
	expected uint64    // it must get every match after this number, unless it is told of a gap
	gapped   bool
	seen     map[string]Entry

	copies   memory
	interest Interest
}

func (w *world) key() string { return randomPath(w.r, 2, "a", "b", "c") }

func (w *world) change(do func(*Log)) {
	before := Head(&w.log)
	l := Open(&w.log, w.now)
	do(l)
	l.Close()
	for _, data := range w.log.Ascend(partLog+number(before+1), kv.End(partLog)) {
		e := decode[Entry](data)
		last, exists := w.live[e.Key]
		if exists == (e.Change == api.ItemPublished) || exists && e.Version != last.Version+1 {
			w.Fatalf("%+v follows %+v", e, last)
		}
		if w.made, w.live[e.Key] = append(w.made, e), e; e.Change == api.ItemRevoked {
			delete(w.live, e.Key)
		}
	}
}

func (w *world) write() {
	write := Write{Key: w.key(), TTL: time.Duration(w.r.IntN(3)) * 20 * time.Second}
	if w.r.IntN(4) > 0 {
		write.Value = []byte(strconv.Itoa(w.r.Int()))
	}
	var version uint64
	if last, exists := w.live[write.Key]; exists && last.Present(w.now) {
		version = last.Version
	}
	if w.r.IntN(3) == 0 {
		write.IfVersion = new(version + uint64(w.r.IntN(2)))
	}
	if w.r.IntN(3) == 0 {
		write.Once = strconv.Itoa(w.r.IntN(3))
	}
	first, repeated := w.once[write.Once+write.Key]
	if repeated && w.now.Sub(time.Unix(0, first.Time)) > retention {
		return // it may count as a repeat or not
	}
	w.change(func(l *Log) {
		made, owned, refusal := l.Apply(write, &Grant{Head: Head(&w.log)})
		allowed := (write.IfVersion == nil || *write.IfVersion == version) && (write.Value != nil || version > 0)
		switch {
		case !owned, repeated && made.Number != first.Number, !repeated && allowed != (refusal == nil):
			w.Fatalf("%+v on version %d gave %+v, %v", write, version, made, refusal)
		case write.Once != "" && refusal == nil:
			w.once[write.Once+write.Key] = made
		}
	})
}

// watch reads a page, of which a broken connection may cut off a part.
func (w *world) watch(whole bool) (more bool) {
	page := Read(&w.log, w.pattern, w.place)
	if w.place.Stage == Unlisted {
		w.expected, w.placed = page.Next.Number, w.now
	}
	if page.Gap && w.now.Sub(w.placed) <= retention {
		w.Fatalf("a gap after only %s", w.now.Sub(w.placed))
	}
	w.gapped = w.gapped || page.Gap
	for i, e := range page.Entries {
		if last, known := w.seen[e.Key]; known && last.Number >= e.Number || !w.pattern.Match(e.Key) {
			w.Fatalf("%+v came after %+v", e, last)
		}
		if !page.Present {
			w.missedNothingBefore(e.Number)
			w.expected = e.Number
		}
		if w.seen[e.Key], w.place = e, page.PlaceAfter(i); !whole && w.r.IntN(4) == 0 {
			return true
		}
	}
	if w.place = page.Next; !page.More {
		w.missedNothingBefore(Head(&w.log) + 1)
		w.placed = w.now
	}
	return page.More
}

func (w *world) missedNothingBefore(number uint64) {
	for _, e := range w.made {
		if w.expected < e.Number && e.Number < number && w.pattern.Match(e.Key) && !w.gapped {
			w.Fatalf("%+v was missed, with no word of it", e)
		}
	}
}

// get takes a copy as late as an answer may come.
func (w *world) get() (later func()) {
	e, owned := Last(&w.log, w.key())
	head := Head(&w.log)
	return func() {
		if owned {
			Keep(&w.copies, owner, []Entry{e}, head, w.now)
		}
	}
}

func (w *world) refresh() {
	news := News(&w.log, w.interest)
	if news.Gap {
		DropCopies(&w.copies, owner)
	}
	w.interest, _ = Refresh(&w.copies, owner, &news)
}

func (w *world) sweep() {
	w.change(func(l *Log) { l.Expire(); l.Sweep(w.now.Add(-retention)); l.Released(Releases(&w.log)) })
}

func (w *world) play() {
	answer, absences := func() {}, w.r.IntN(2)
	for range 300 {
		switch w.now = w.now.Add(time.Duration(w.r.IntN(2)) * time.Second); w.r.IntN(10) {
		case 0:
			w.watch(false)
		case 1:
			w.refresh()
		case 2:
			answer()
			answer = w.get()
		case 3:
			w.now = w.now.Add(time.Duration(absences*(w.r.IntN(8)/7)) * retention)
			w.sweep()
		default:
			w.write()
		}
	}
}

func (w *world) judge() {
	for w.watch(true) {
	}
	w.refresh()
	w.refresh()
	for _, e := range w.made {
		last, exists := w.live[e.Key]
		if seen, known := w.seen[e.Key]; w.pattern.Match(e.Key) && (exists && seen.Number != last.Number || !exists && known && !w.gapped && seen.Change != api.ItemRevoked) {
			w.Fatalf("the watcher has %+v, and the owner %+v", seen, last)
		}
		if held, from := Copy(&w.copies, e.Key); from != 0 && (exists && held.Number != last.Number || !exists && held.Change != api.ItemRevoked) {
			w.Fatalf("the copy is %+v, and the owner has %+v", held, last)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(w.live)) {
		w.change(func(l *Log) { _, _, _ = l.Apply(Write{Key: key}, nil) })
	}
	w.now = w.now.Add(2 * retention)
	w.sweep()
	DropUnwanted(&w.copies, "", w.now)
	Refresh(&w.copies, owner, nil)
	if key, left := kv.First(&w.copies, SideTable); left != nil || !Empty(&w.log) {
		w.Fatalf("after the retention the log is not empty, or the copies have %q", key)
	}
}

func TestReadersMissNothingUntoldAndCopiesConverge(t *testing.T) {
	gaps := 0
	const seeds = 300
	for seed := range uint64(seeds) {
		w := &world{T: t, r: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), live: map[string]Entry{}, once: map[string]Entry{}, seen: map[string]Entry{}}
		w.pattern, w.place = mustParse(randomPath(w.r, 2, "a", "*", "**")), Place{Stage: Unlisted}
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w.T = t
			w.play()
			w.judge()
		})
		if w.gapped {
			gaps++
		}
	}
	if gaps < seeds/10 || gaps > seeds*9/10 {
		t.Errorf("%d of %d watchers met a gap, so one side is hardly tried", gaps, seeds)
	}
}

func TestALogRestatesItsClaimsAndForfeitsThoseItHasLost(t *testing.T) {
	var store memory
	l := Open(&store, time.Unix(1e9, 0))
	for _, key := range []string{"kept", "lost"} {
		_, _, _ = l.Apply(Write{Key: key, Value: mark, TTL: time.Hour, Once: "k"}, &Grant{Era: "old"})
	}
	reader := Place{Number: l.Close()}
	if old, recovered := Unstated(&store, "old", ""), Unstated(&store, "new", ""); len(old) != 0 || len(recovered) != 2 {
		t.Fatalf("the old era lacks %v, and the new one %v", old, recovered)
	}
	l.Forfeit("lost")
	l.Stated("new")
	l.Close()
	listed, _ := List(&store, mustParse(""), "", 9, l.now)
	if page := Read(&store, mustParse(""), reader); !page.Gap || len(listed) != 1 || len(Unstated(&store, "new", "")) != 0 {
		t.Errorf("a reader gets %+v, and the items are %+v", page, listed)
	}
}

// Two seats race for one key, and their claims, writes and releases are delayed and repeated at will.
func TestASeatHasAKeyOnlyWhileTheDirectorySaysSo(t *testing.T) {
	for seed := range uint64(300) {
		r, now := rand.New(rand.NewPCG(seed, 0)), time.Unix(1e9, 0)
		directory, index := &Directory{}, uint64(0)
		logs := map[wire.Seat]*memory{1: {}, 2: {}}
		var delayed []func()
		change := func(seat wire.Seat, do func(*Log)) {
			l := Open(logs[seat], now)
			do(l)
			l.Close()
		}
		for range 200 {
			seat := wire.Seat(1 + r.IntN(2))
			switch now = now.Add(time.Second); r.IntN(8) {
			case 0:
				claim := Claim{Key: "k", Seat: seat, Head: Head(logs[seat])}
				delayed = append(delayed, func() {
					if index++; directory.Claim(index, claim) == seat {
						delayed = append(delayed, func() {
							change(seat, func(l *Log) { _, _, _ = l.Apply(Write{Key: "k", Value: mark}, &Grant{Head: claim.Head}) })
						})
					}
				})
			case 1:
				change(seat, func(l *Log) { _, _, _ = l.Apply(Write{Key: "k"}, nil) })
				change(seat, func(l *Log) { l.Sweep(now.Add(time.Second)) })
				for _, claim := range Releases(logs[seat]) {
					claim.Seat = seat
					delayed = append(delayed, func() { directory.Release(claim) })
				}
			case 2:
				directory = directory.Snapshot().Restore()
			default:
				if len(delayed) > 0 {
					i := r.IntN(len(delayed))
					if delayed[i](); r.IntN(4) > 0 {
						delayed = slices.Delete(delayed, i, i+1)
					}
				}
			}
			for seat, log := range logs {
				if _, granted := directory.Owners(mustParse("k")).Seats[seat]; Owns(log, "k") && !granted {
					t.Fatalf("seed %d: seat %d has the key without a claim", seed, seat)
				}
			}
		}
	}
}
