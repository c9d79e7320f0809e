package service

import (
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/source"
)

func decodeText(text string) ([]*Service, hcl.Diagnostics) {
	file, diags := source.Parse("s.hcl", "", []byte(text))
	services, more := Decode([]*source.File{file})
	return services, append(diags, more...)
}

func TestDecodeAndLoad(t *testing.T) {
	services, diags := decodeText("\ufeff" + strings.ReplaceAll(`service "a" {
  exec { command = ["true"] }
}
service "b" {
  concurrency = 2 * 2
  timeout     = "1d"
  rate        = "30/m"
  labels      = { zone = "eu", cores = 8 }
  cost        = 0.5
  http { url = "${env("NOT_SET_ANYWHERE")}/b" }
}
service "c" {
  http { url = input.nope }
}`, "\n", "\r\n"))
	if len(diags) > 0 || len(services) != 3 {
		t.Fatalf("%d services, %v", len(services), diags)
	}
	for i, want := range []Service{
		{Offer: call.Offer{Service: "a", Concurrency: runtime.NumCPU()}, Timeout: time.Hour},
		{
			Offer:   call.Offer{Service: "b", Concurrency: 4, Cost: 0.5, Labels: map[string]string{"zone": "eu", "cores": "8"}},
			Timeout: 24 * time.Hour, Interval: 2 * time.Second,
		},
		{Offer: call.Offer{Service: "c", Concurrency: 64}, Timeout: time.Minute},
	} {
		got, err := source.Load(services[i].Stored, Decode)
		if err != nil {
			t.Fatal(err)
		}
		if want.Runner, want.Stored = got.Runner, services[i].Stored; !reflect.DeepEqual(*got, want) {
			t.Errorf("got %+v\nwant %+v", *got, want)
		}
		if got.Offer.Service == "c" {
			wantOutcome(t, got.Run(t.Context(), request(`{}`)), "permanent expression: s.hcl:13: ")
		}
	}
}

func TestDiagnostics(t *testing.T) {
	const run = "\nexec { command = [\"true\"] }"
	for body, want := range map[string]string{
		``:                                   "Missing block",
		`exce {}`:                            `Did you mean "exec"?`,
		`http { url = "http://a" }` + run:    "not both",
		`timout = "1s"` + run:                `Did you mean "timeout"?`,
		`timeout = 5` + run:                  "must be a duration",
		`concurrency = 0` + run:              "from 1 to",
		`concurrency = 1 / 0` + run:          "cannot be evaluated: division by zero.",
		`cost = -1` + run:                    "not negative",
		`rate = "0/s"` + run:                 "calls per unit",
		`rate = "10"` + run:                  "calls per unit",
		`labels = { a = [] }` + run:          `entry "a" must be a string`,
		`labels = { a = env("A") }` + run:    "Constant required",
		`exec {}`:                            `"command" is required`,
		`exec { command = "ls -l" }`:         "must be a list",
		`exec { command = "ls ${input.a}" }`: "must be a list",
		`exec { command = [inptu.a] }`:       `Did you mean "input"?`,
		`exec { command = [call.kye] }`:      `Did you mean "key"?`,
		`exec { command = [response.body] }`: "can read the response",
		`exec { command = [env()] }`:         "takes 1 argument",
		`exec { command = [uper("a")] }`:     `Did you mean "upper"?`,
		`http { url = "localhost:80" }`:      "starts with http://",

		"exec {\ncommand = [\"a\"]\noutput = \"xml\"\n}":              `"json" or "text"`,
		"exec {\ncommand = [\"a\"]\nok = [1]\ntransient = [2, 1]\n}":  `1 is in both "ok" and "transient"`,
		"http {\nurl = \"http://a\"\nok = [42]\n}":                    "from 200 to 599",
		"http {\nurl = \"http://a\"\nheaders = { \"a b\" = \"\" }\n}": "not a valid name",
	} {
		services, diags := decodeText("service \"s\" {\n" + body + "\n}")
		if len(services) > 0 || len(diags) != 1 || !strings.Contains(diags.Error(), want) {
			t.Errorf("%s\ngot %v; want only %q", body, diags, want)
		}
	}
}

func TestAllErrorsAreReportedAtOnce(t *testing.T) {
	const block = "service \"s\" {\n  cost = true\n  http { url = 1 }\n}\n"
	if _, diags := decodeText(block + block); len(diags) != 5 || !strings.Contains(diags[2].Detail, "already defined at s.hcl:1") {
		t.Errorf("got %v", diags.Errs())
	}
}
