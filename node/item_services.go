package node

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/duration"
	"github.com/osiris-hdb/osiris/internal/value"
)

func (p *peer) callItemGet(ctx context.Context, request call.Request) (any, error) {
	write, err := readItemInput(request)
	if err != nil {
		return nil, err
	}
	return p.GetItem(ctx, write.Key)
}

func (p *peer) callItemPut(ctx context.Context, request call.Request) (any, error) {
	write, err := readItemInput(request)
	if err != nil {
		return nil, err
	}
	return p.PutItem(ctx, write)
}

// callItemRevoke can stand as a compensation: it takes the default input of one, and a put that never ran.
func (p *peer) callItemRevoke(ctx context.Context, request call.Request) (any, error) {
	undoing := request.Undoes != ""
	if done, _ := value.Field(request.Input, "input"); undoing && done != nil {
		request.Input = value.Project(done, func(field string) bool { return field == "key" })
	}
	write, err := readItemInput(request)
	if err != nil {
		return nil, err
	}
	revoked, err := p.RevokeItem(ctx, write)
	if undoing && refusedAs(err, api.CodeNotFound) {
		return nil, nil
	}
	return revoked, err
}

// readItemInput takes null for a field that is left out, but for the value.
func readItemInput(request call.Request) (api.ItemWrite, error) {
	write := api.ItemWrite{IdempotencyKey: request.Key}
	fields, isObject := value.Members(request.Input)
	if !isObject {
		return write, api.Errorf(api.CodeInvalid, `the input of %s must be an object such as { key = "lift/7" }, not %s`, request.Service, value.Describe(request.Input))
	}
	for _, field := range fields {
		if wanted := readItemField(&write, field.Key, field.Value); wanted != "" {
			return write, api.Errorf(api.CodeInvalid, "the input of %s cannot have %.100s = %.100s: %s", request.Service, field.Key, field.Value, wanted)
		}
	}
	return write, nil
}

// readItemField says what is wanted instead, if the field will not do.
func readItemField(write *api.ItemWrite, name string, given json.RawMessage) (wanted string) {
	text, isText := value.Text(given)
	switch name {
	case "value":
		write.Value = given
	case "key":
		if write.Key = text; !isText {
			return "it must be a string"
		}
	case "ttl":
		var ok bool
		if write.TTL, ok = duration.Parse(text); !value.IsNull(given) && (!ok || write.TTL <= 0) {
			return `it must be a duration above zero, such as "30s" or "1d"`
		}
	case "if_version":
		if version, err := strconv.ParseUint(string(given), 10, 64); err == nil {
			write.IfVersion = &version
		} else if !value.IsNull(given) {
			return "it must be a whole number from 0"
		}
	default:
		return "its fields are key, value, ttl and if_version"
	}
	return ""
}
