package settings

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"

	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestAnyFlagIsASetting(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Float64("some-share", 1, "")
	flags.Duration("pause", 0, "")
	flags.String("cache", "", "a `folder`")
	flags.String("motto", "", "some `words`")
	flags.StringArray("mirror", []string{"default"}, "a `URL`")
	flags.StringToString("header", nil, "")
	dir := t.TempDir()
	file, _ := source.Parse("f.hcl", dir, []byte(`peer {
  some_share = 0.25
  pause      = "1s"
  cache      = "c"
  motto      = "@home"
  mirrors    = ["a", "b"]
  headers    = { k = "v" }
}`))
	t.Setenv("OSIRIS_PAUSE", "2s")
	_, err := Apply(flags, file)
	testbed.Must(t, err)
	for name, want := range map[string]string{
		"some-share": "0.25", "pause": "2s", "cache": filepath.Join(dir, "c"), "motto": "@home", "mirror": "[a,b]", "header": "[k=v]",
	} {
		if got := flags.Lookup(name).Value.String(); got != want {
			t.Errorf("--%s is %s, want %s", name, got, want)
		}
	}
	if _, left := os.LookupEnv("OSIRIS_PAUSE"); left {
		t.Error("programs would inherit the variable")
	}
}

func TestNoFlagTakesOverAVariable(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("key", "", "")
	defer func() {
		if recover() == nil {
			t.Error("OSIRIS_KEY became a setting")
		}
	}()
	_, _ = Apply(flags, nil)
}
