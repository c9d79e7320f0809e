package access

import (
	"context"
	"sync"
	"time"
)

// Key is a secret that a peer takes for now: a token, or something that was made with one.
type Key struct {
	Caller  *Caller
	Expires time.Time // zero: never

	life context.Context
	end  context.CancelFunc
}

// OwnerKey returns the key of a peer's own token.
func OwnerKey() *Key { return &Key{life: context.Background()} }

// Derive returns a key of the same caller that ends with this one, or after a time.
func (k *Key) Derive(life time.Duration) *Key {
	derived := &Key{Caller: k.Caller, Expires: time.Now().Add(life).UTC()}
	if !k.Expires.IsZero() && k.Expires.Before(derived.Expires) {
		derived.Expires = k.Expires
	}
	derived.life, derived.end = context.WithDeadline(k.life, derived.Expires)
	return derived
}

// End ends a key that was derived, and all that was derived from it.
func (k *Key) End() { k.end() }

// Valid reports whether there is a key, and it has not ended. It goes by the wall clock, which unlike
// a timer goes on while a laptop sleeps.
func (k *Key) Valid() bool {
	return k != nil && k.life.Err() == nil && (k.Expires.IsZero() || time.Now().Before(k.Expires))
}

// WhenEnded calls f once the key has ended, unless stop is called before.
func (k *Key) WhenEnded(f func()) (stop func() bool) { return context.AfterFunc(k.life, f) }

// Keyring holds the keys of the newest directory that a peer has seen. Its zero value is empty, and
// it is safe for concurrent use.
type Keyring struct {
	mu        sync.RWMutex
	directory Directory
	keys      map[Digest]*Key
}

// Directory returns the newest that Adopt was given.
func (r *Keyring) Directory() Directory {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.directory
}

// Find returns the key of a token, which may have expired, or nil.
func (r *Keyring) Find(digest Digest) *Key {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.keys[digest]
}

// Adopt takes a directory if it is the newest, and ends the keys of the tokens that it lacks.
func (r *Keyring) Adopt(d Directory) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d.Index <= r.directory.Index {
		return
	}
	keys, roles := make(map[Digest]*Key, len(d.Tokens)), d.inclusions()
	for _, token := range d.Tokens {
		if keys[token.Digest] = r.keys[token.Digest]; keys[token.Digest] == nil {
			keys[token.Digest] = newKey(&Caller{Name: token.Name, Roles: roles.expand(token.Roles)}, token.Expires)
		}
	}
	for digest, key := range r.keys {
		if keys[digest] == nil {
			key.End()
		}
	}
	r.directory, r.keys = d, keys
}

func newKey(caller *Caller, expires time.Time) *Key {
	key := &Key{Caller: caller, Expires: expires}
	if expires.IsZero() {
		key.life, key.end = context.WithCancel(context.Background())
	} else {
		key.life, key.end = context.WithDeadline(context.Background(), expires)
	}
	return key
}
