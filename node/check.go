package node

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// What peers ask each other and answer is checked for what its reader relies on.

var errMisfit = errors.New("the peer's answer does not fit the request")

// fits reports whether an answer suits a request that can tell.
func fits[T any](request any, answer T) bool {
	judge, can := request.(interface{ fits(T) bool })
	return !can || judge.fits(answer)
}

func (r homeRequest) check(query string) error {
	if query == querySignal && !source.ValidName(r.Signal) || len(r.Value) > 0 && (value.Check(r.Value) != nil || !json.Valid(r.Value)) {
		return api.Errorf(api.CodeInvalid, "the request for instance %.20q has a malformed signal or value", r.ID)
	}
	return nil
}

func (r homeRequest) fits(instance *engine.Instance) bool {
	return instance != nil && instance.ID == r.ID
}

func (listRequest) fits(answer listAnswer) bool {
	nameless := func(instance *engine.Instance) bool { return instance == nil || ident.Home(instance.ID) == 0 }
	return !slices.ContainsFunc(answer.Instances, nameless) && (!answer.More || len(answer.Instances) > 0)
}

func (r traceRequest) fits(traces []trace) bool {
	return len(traces) == len(r.IDs) && !slices.ContainsFunc(traces, func(t trace) bool { return slices.Contains(t.Entries, nil) })
}
