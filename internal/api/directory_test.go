package api

import (
	"context"
	"time"
)

func (f *fakeBackend) Tokens(context.Context) (Tokens, error) { return Tokens{}, f.record("Tokens") }

func (f *fakeBackend) CreateToken(_ context.Context, name string, roles []string, ttl time.Duration) (NewToken, error) {
	return NewToken{}, f.record("CreateToken", name, roles, ttl)
}

func (f *fakeBackend) RevokeToken(_ context.Context, name string) error {
	return f.record("RevokeToken", name)
}

func (f *fakeBackend) Roles(context.Context) (Roles, error) { return Roles{}, f.record("Roles") }

func (f *fakeBackend) CreateRole(_ context.Context, name string, includes []string) (Role, error) {
	return Role{}, f.record("CreateRole", name, includes)
}

func (f *fakeBackend) RemoveRole(_ context.Context, name string) error {
	return f.record("RemoveRole", name)
}
