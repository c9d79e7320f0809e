package client

import (
	"context"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// Token is a named token, without its secret.
type Token struct {
	Name    string
	Roles   []string
	Created time.Time
	Expires time.Time // zero if it lasts until it is revoked
}

// Role is what tokens have, and what processes and services allow.
type Role struct {
	Name     string
	Includes []string
}

// CreateToken makes a token that works on every peer, and returns its secret, which cannot be had again.
// With a ttl of 0 it lasts until it is revoked. It needs the role admin, as do all changes to tokens and roles.
func (c *Client) CreateToken(ctx context.Context, name string, ttl time.Duration, roles ...string) (string, error) {
	token, err := once(c, func(peer *api.Client) (api.NewToken, error) { return peer.CreateToken(ctx, name, roles, ttl) })
	return token.Secret, err
}

// Tokens lists the named tokens, expired ones included. It needs the role admin.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	listing, err := once(c, func(peer *api.Client) (api.Tokens, error) { return peer.Tokens(ctx) })
	var tokens []Token
	for _, t := range listing.Tokens {
		tokens = append(tokens, Token{Name: t.Name, Roles: t.Roles, Created: t.Created, Expires: t.Expires})
	}
	return tokens, err
}

// RevokeToken ends a token, with its sessions and its open requests. The instances that it has started go on.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, err := once(c, func(peer *api.Client) (any, error) { return nil, peer.RevokeToken(ctx, name) })
	return err
}

// CreateRole adds a role, whose tokens also have the roles that it includes.
func (c *Client) CreateRole(ctx context.Context, name string, includes ...string) error {
	_, err := once(c, func(peer *api.Client) (api.Role, error) { return peer.CreateRole(ctx, name, includes) })
	return err
}

// Roles lists the roles, the built-in ones first.
func (c *Client) Roles(ctx context.Context) ([]Role, error) {
	listing, err := once(c, func(peer *api.Client) (api.Roles, error) { return peer.Roles(ctx) })
	var roles []Role
	for _, r := range listing.Roles {
		roles = append(roles, Role{Name: r.Name, Includes: r.Includes})
	}
	return roles, err
}

// RemoveRole removes a role. If a token has it or another role includes it, the error is CodeConflict.
func (c *Client) RemoveRole(ctx context.Context, name string) error {
	_, err := once(c, func(peer *api.Client) (any, error) { return nil, peer.RemoveRole(ctx, name) })
	return err
}
