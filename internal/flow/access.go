package flow

import (
	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/call"
)

// Authority returns the caller that a provider must admit for the token's call. A compensation is made
// with that of the admin who deployed it. In a process that runs undeployed its starter wrote it, and
// could name any service.
func (t *Token) Authority() *access.Caller {
	if t.Starter == nil || t.Call.undoes() && t.Undeployed == "" {
		return nil
	}
	return t.Starter
}

// Deny fails a call that no provider admits.
func (t *Token) Deny(why string) { t.failCall(call.CodeDenied, why) }
