package trigger

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/value"
)

// maxParts matches the limit that net/url has on the fields of a form.
const maxParts = 10_000

var errNotText = errors.New("it is not UTF-8 text; name its charset in Content-Type, or send it as a file in multipart/form-data")

// parseBody turns a request's body into a value.
func parseBody(header http.Header, raw []byte) (json.RawMessage, error) {
	if coding := header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, api.Errorf(api.CodeInvalid, "the Content-Encoding %.40q is not supported; send the body as it is", coding)
	}
	body, err := convert(header.Get("Content-Type"), raw)
	if err == nil {
		err = value.Check(body)
	}
	switch {
	case errors.Is(err, value.ErrTooLarge):
		return nil, api.Errorf(api.CodeTooLarge, "the body: %v", err)
	case err != nil:
		return nil, api.Errorf(api.CodeInvalid, "the body: %v", err)
	}
	return body, nil
}

func convert(contentType string, raw []byte) (json.RawMessage, error) {
	media, parameters, _ := mime.ParseMediaType(contentType) // a type that cannot be read counts as none
	switch {
	case len(raw) == 0:
		return value.Null, nil
	case media == "multipart/form-data":
		return parseMultipart(multipart.NewReader(bytes.NewReader(raw), parameters["boundary"]))
	case strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json"):
		return value.Parse(raw)
	}
	// Many senders, curl among them, call JSON a form or plain text.
	parsed, err := value.Parse(raw)
	if err == nil && (media == "" || parsed[0] == '{' || parsed[0] == '[') {
		return parsed, nil
	}
	if media == "application/x-www-form-urlencoded" && bytes.ContainsRune(raw, '=') {
		if bytes.HasPrefix(raw, []byte(`{"`)) {
			return nil, err
		}
		return parseForm(string(raw), parameters["charset"])
	}
	return parseText(raw, parameters["charset"])
}

func parseText(raw []byte, charset string) (json.RawMessage, error) {
	if charset != "" && !strings.EqualFold(charset, "utf-8") && !strings.EqualFold(charset, "us-ascii") {
		if encoding, _ := ianaindex.IANA.Encoding(charset); encoding != nil { // an unknown one may still be UTF-8
			var err error
			if raw, err = encoding.NewDecoder().Bytes(raw); err != nil {
				return nil, err
			}
		}
	}
	if !utf8.Valid(raw) {
		return nil, errNotText
	}
	return value.String(strings.TrimPrefix(string(raw), "\ufeff")), nil
}

// form has the values of each field of a form.
type form map[string][]json.RawMessage

// object gives a field that is repeated as a list.
func (f form) object() (json.RawMessage, error) {
	var members []value.Member
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if !utf8.ValidString(name) {
			return nil, errors.New("the name of a field is not UTF-8")
		}
		member := value.Member{Key: name, Value: f[name][0]}
		if len(f[name]) > 1 {
			member.Value = value.List(f[name]...)
		}
		members = append(members, member)
	}
	return value.Object(members...), nil
}

func parseForm(text, charset string) (json.RawMessage, error) {
	query, err := url.ParseQuery(strings.ReplaceAll(text, ";", "%3B")) // it separates nothing, but net/url refuses it
	if err != nil {
		return nil, err
	}
	fields := form{}
	for name, texts := range query {
		for _, text := range texts {
			field, err := parseText([]byte(text), charset)
			if err != nil {
				return nil, err
			}
			fields[name] = append(fields[name], field)
		}
	}
	return fields.object()
}

func parseMultipart(reader *multipart.Reader) (json.RawMessage, error) {
	fields := form{}
	for range maxParts + 1 {
		part, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a body that is cut short gives a wrapped one
			return fields.object()
		} else if err != nil {
			return nil, err
		}
		field, err := parsePart(part)
		if err != nil {
			return nil, err
		}
		fields[part.FormName()] = append(fields[part.FormName()], field)
	}
	return nil, errors.New("a form may have 10000 fields")
}

func parsePart(part *multipart.Part) (json.RawMessage, error) {
	content, err := io.ReadAll(part)
	if err != nil {
		return nil, err
	}
	media, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Type"))
	if part.FileName() == "" {
		return parseText(content, parameters["charset"])
	}
	return value.Object(
		value.Member{Key: "filename", Value: value.String(part.FileName())},
		value.Member{Key: "type", Value: value.String(media)},
		value.Member{Key: "base64", Value: value.String(base64.StdEncoding.EncodeToString(content))},
	), nil
}
