package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/osiris-hdb/osiris/internal/api"
)

// encode gives nil for nil, which leaves the default to the peer.
func encode(what string, v any) (json.RawMessage, error) {
	if v == nil {
		return nil, nil
	}
	text, err := api.Encode(v)
	if err != nil {
		return nil, invalidf("%s cannot be encoded: %v", what, err)
	}
	return text, nil
}

func decodeOutput(instance api.Instance, output any) error {
	if output == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(instance.Output))
	decoder.UseNumber()
	if err := decoder.Decode(output); err != nil {
		return fmt.Errorf("instance %s has completed, but its output does not fit: %w", instance.ID, err)
	}
	return nil
}

// checkText refuses what JSON would change, which could make two keys the same.
func checkText(what, text string) error {
	if !utf8.ValidString(text) {
		return invalidf("%s is not UTF-8 text", what)
	}
	return nil
}
