package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"io"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/osiris-hdb/osiris/internal/value"
)

var encodingFunctions = map[string]builtin{
	"jsonencode":       {1, 1, func(m *machine, a list) val { return m.jsonEncode(a[0]) }},
	"jsondecode":       {1, 1, jsonDecode},
	"csvdecode":        {1, 1, csvDecode},
	"base64encode":     rewrite(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
	"base64decode":     {1, 1, base64Decode},
	"textencodebase64": {2, 2, textEncodeBase64},
	"textdecodebase64": {2, 2, textDecodeBase64},
	"urlencode":        rewrite(url.QueryEscape),
	"md5":              digest(md5.New, hex.EncodeToString),
	"sha1":             digest(sha1.New, hex.EncodeToString),
	"sha256":           digest(sha256.New, hex.EncodeToString),
	"sha512":           digest(sha512.New, hex.EncodeToString),
	"base64sha256":     digest(sha256.New, base64.StdEncoding.EncodeToString),
	"base64sha512":     digest(sha512.New, base64.StdEncoding.EncodeToString),
	"uuidv5":           {2, 2, uuidV5},
}

// jsonEncode sorts keys and escapes <, > and & as Terraform does, so that hashes of the text agree.
func (m *machine) jsonEncode(v val) string {
	text := m.encode(nil, v, true)
	escapes := bytes.Count(text, []byte("<")) + bytes.Count(text, []byte(">")) + bytes.Count(text, []byte("&"))
	m.allocate(len(text)+5*escapes, 2)
	var out bytes.Buffer
	json.HTMLEscape(&out, text)
	return out.String()
}

func jsonDecode(m *machine, args list) val {
	s := m.string(args[0])
	m.spend(10 + len(s)/4)
	m.allocate(len(s), 2)
	text, err := value.Parse([]byte(s))
	m.check(err)
	return newRaw(text)
}

func csvDecode(m *machine, args list) val {
	s := strings.TrimPrefix(m.string(args[0]), "\ufeff")
	m.spend(40 + len(s)/4)
	m.allocate(len(s), 2)
	m.allocate(strings.Count(s, ","), elementBytes)
	reader := csv.NewReader(strings.NewReader(s))
	header, err := reader.Read()
	if errors.Is(err, io.EOF) {
		m.fail("the header line is missing")
	}
	m.check(err)
	for rows := (list{}); ; {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows
		}
		m.check(err)
		m.allocate(len(header)+1, memberBytes)
		members := make([]member, len(header))
		for i, name := range header {
			members[i] = member{name, record[i]}
		}
		row := m.newObject(members)
		if len(row) < len(header) {
			m.fail("the header names a column twice")
		}
		rows = append(rows, row)
	}
}

func base64Decode(m *machine, args list) val {
	decoded := m.fromBase64(args[0])
	if !utf8.Valid(decoded) {
		m.fail("the decoded bytes are not UTF-8 text")
	}
	return string(decoded)
}

func (m *machine) fromBase64(v val) []byte {
	s := m.string(v)
	m.allocate(len(s), 2)
	decoded, err := base64.StdEncoding.DecodeString(s)
	m.check(err)
	return decoded
}

func textEncodeBase64(m *machine, args list) val {
	s := m.string(args[0])
	encoded, err := m.charset(args[1], len(s)).NewEncoder().Bytes([]byte(s))
	if err != nil {
		m.fail("the text has characters that %s lacks", quoted(m.string(args[1])))
	}
	return base64.StdEncoding.EncodeToString(encoded)
}

func textDecodeBase64(m *machine, args list) val {
	encoded := m.fromBase64(args[0])
	text, err := m.charset(args[1], len(encoded)).NewDecoder().Bytes(encoded)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		m.fail("the decoded bytes are not %s text", quoted(m.string(args[1])))
	}
	return string(text)
}

// charset finds a character set, and pays for converting that many bytes.
func (m *machine) charset(name val, size int) encoding.Encoding {
	m.spend(20 + size/4)
	m.allocate(size, 8)
	found, _ := ianaindex.IANA.Encoding(m.string(name))
	if found == nil {
		m.fail(`%s names no known character set; give an IANA name, such as "UTF-16LE"`, quoted(m.string(name)))
	}
	return found
}

func digest(newHash func() hash.Hash, encode func([]byte) string) builtin {
	return builtin{1, 1, func(m *machine, args list) val {
		s, h := m.string(args[0]), newHash()
		m.spend(8 + len(s)/16)
		m.allocate(h.Size(), 2)
		_, _ = io.WriteString(h, s) // a hash cannot fail
		return encode(h.Sum(nil))
	}}
}

var uuidSpaces = map[string]uuid.UUID{
	"dns": uuid.NameSpaceDNS, "url": uuid.NameSpaceURL, "oid": uuid.NameSpaceOID, "x500": uuid.NameSpaceX500,
}

func uuidV5(m *machine, args list) val {
	spaceName, name := m.string(args[0]), m.string(args[1])
	space, ok := uuidSpaces[spaceName]
	if !ok {
		var err error
		if space, err = uuid.Parse(spaceName); err != nil {
			m.fail(`the namespace must be "dns", "url", "oid", "x500" or a UUID, not %s`, quoted(spaceName))
		}
	}
	m.spend(8 + len(name)/16)
	return uuid.NewSHA1(space, []byte(name)).String()
}
