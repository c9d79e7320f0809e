package data

import (
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/source"
)

func TestMistakesInABlock(t *testing.T) {
	const sound = "driver = \"sqlite\"\ndsn = \"a.db\"\n"
	for body, want := range map[string]string{
		`driver = "sqlite"`:                                   `"dsn" is required`,
		"driver = \"oracle\"\ndsn = \"x\"":                    `no driver "oracle"`,
		"driver = \"mysql\"\ndsn = \"u:sesame@${input.h}/d\"": "There are no variables",
		`dns = "postgres://u:sesame@h/d"`:                     `no attribute "dns"`,
		`dsn = "u:sesame@h/d`:                                 "f.hcl:2",
		sound + `topics = "lifts"`:                            "literal list",
		sound + `topics = ["a b"]`:                            "Invalid topic name",
		sound + `topic = ["a"]`:                               `Did you mean "topics"`,
		sound + "connections = 0":                             "from 1 to 1000",
	} {
		_, err := source.Load(source.Stored{File: "f.hcl", Text: "source \"s\" {\n" + body + "\n}"}, Decode)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s\ngot %v, want %q and no password", body, err, want)
		}
	}
}

func TestADSNThatThisPeerLacks(t *testing.T) {
	s, err := source.Load(source.Stored{Text: "source \"s\" {\ndriver = \"postgres\"\ndsn = env(\"OSIRIS_UNSET_DSN\")\n}"}, Decode)
	if err == nil {
		err = s.Ping(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), `"OSIRIS_UNSET_DSN" is not set`) {
		t.Errorf("got %v", err)
	}
}
