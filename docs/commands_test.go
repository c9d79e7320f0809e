//go:build unix

package docs

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

var (
	machineHeading = regexp.MustCompile(`^# [oO]n (\w+)`)
	exitComment    = regexp.MustCompile(` # .*\bexits (?:with )?(\d+)`)
	background     = regexp.MustCompile(`(?m) &( +#.*)?$`)
	peerCommand    = regexp.MustCompile(`(?m)^[^#]*\bosiris (up|dev)\b`)
	peerReady      = regexp.MustCompile(`is ready: API|Ready; Ctrl-C|"url":`)
)

// interpreted names the one page that needs each interpreter.
var interpreted = map[string]string{"node": "examples/node/README.md", "python3": "examples/python/README.md"}

// TestCommands types each page's sh fences, in order, into shells in a copy of the repository.
//
//   - A fence that begins with "# on NAME" runs on that machine, and any other on the machine of the
//     fence before. Machines are network namespaces on one closed LAN, from 192.168.1.10 up. They
//     share the working folder, so a file needs no copying from one to another.
//   - A command must exit with 0, or as a comment on its line says: "# exits 1".
//   - "osiris up", "osiris dev" without --run, and a command that ends in "&" keep running. The next
//     command waits until the peer is ready, or the program listens on a port.
//   - testdata/prelude.sh replaces the few commands that would take minutes.
func TestCommands(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		if !slices.ContainsFunc(p.fences, func(f fence) bool { return f.language == "sh" }) {
			return
		}
		for _, program := range []string{"curl", "jq", "openssl", "node", "python3"} {
			used := slices.ContainsFunc(p.fences, func(f fence) bool { return strings.Contains(f.text, program+" ") })
			if page, interprets := interpreted[program]; interprets {
				used = p.name == page
			}
			if _, err := exec.LookPath(program); used && err != nil {
				testbed.Lacks(t, "%s", program)
			}
		}
		if slices.ContainsFunc(p.fences, func(f fence) bool { return strings.Contains(f.text, "release/build") }) {
			testbed.NeedsReleaseTools(t)
		}
		lan, work := testbed.NewLAN(t), t.TempDir()
		walkRepository(t, func(name string, read func() string) { save(t, filepath.Join(work, name), read()) })
		shells, machine := map[string]*shell{}, ""
		for _, f := range p.fences {
			if name := f.heading(fileHeading); f.language == "hcl" && name != "" {
				save(t, filepath.Join(work, name), f.text)
			}
			if f.language != "sh" {
				continue
			}
			if machine = cmp.Or(f.heading(machineHeading), machine); shells[machine] == nil {
				address := fmt.Sprintf("192.168.1.%d/24", 10+len(shells))
				shells[machine] = &shell{t: t, machine: lan.Add(address), work: work, home: t.TempDir()}
			}
			for _, command := range splitCommands(t, f) {
				shells[machine].enter(f.place, command)
			}
		}
	})
}

// splitCommands cuts a fence wherever bash finds the text so far complete.
func splitCommands(t *testing.T, f fence) (commands []string) {
	var pending string
	for line := range strings.Lines(f.text) {
		if trimmed := strings.TrimSpace(line); pending == "" && (trimmed == "" || trimmed[0] == '#') {
			continue
		}
		pending += line
		complaint, err := exec.Command("bash", "--norc", "-n", "-c", pending).CombinedOutput()
		if err == nil && len(complaint) == 0 && !strings.HasSuffix(line, "\\\n") {
			commands, pending = append(commands, pending), ""
		}
	}
	if pending != "" {
		t.Fatalf("%s: not a whole command:\n%s", f.place, pending)
	}
	return commands
}

// shell is a terminal on one machine. Each command gets a bash of its own, so that its exit code is
// known; the prelude carries variables and the current folder from one to the next.
type shell struct {
	t          *testing.T
	machine    *testbed.Machine
	work, home string
}

func (s *shell) enter(place, command string) {
	s.t.Helper()
	name, want := place+": "+strings.TrimSpace(command), 0
	if match := exitComment.FindStringSubmatch(command); match != nil {
		want, _ = strconv.Atoi(match[1]) // digits
	}
	switch {
	case want == 0 && peerCommand.MatchString(command) && !strings.Contains(command, "--run"):
		s.serve(name, command, func(p *testbed.Process) bool { return peerReady.MatchString(p.Output()) })
	case background.MatchString(command):
		before := s.listeners()
		s.serve(name, command, func(*testbed.Process) bool { return s.listeners() > before })
	default:
		if got := s.start(name, command).Wait(); got != want {
			s.t.Fatalf("%s\nexits with %d, want %d", name, got, want)
		}
	}
}

func (s *shell) serve(name, command string, ready func(*testbed.Process) bool) {
	s.t.Helper()
	p := s.start(name, background.ReplaceAllString(command, ""))
	testbed.Eventually(s.t, name+" is ready", func() bool {
		if p.Exited() {
			s.t.Fatalf("%s\nhas exited, but should keep running", name)
		}
		return ready(p)
	})
}

func (s *shell) start(name, command string) *testbed.Process {
	s.t.Helper()
	prelude, err := os.ReadFile(filepath.Join("testdata", "prelude.sh"))
	testbed.Must(s.t, err)
	cmd := s.machine.Command("bash", "--norc", "-c", string(prelude)+command)
	cmd.Dir = s.work
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), redirects),
		"PATH="+filepath.Dir(testbed.Binary(s.t))+":"+os.Getenv("PATH"),
		"DOCS_REPOSITORY="+testbed.Root(), "DOCS_SCRATCH="+s.home,
		"XDG_STATE_HOME="+s.home, "TMPDIR="+s.home, "GOBIN="+s.home, "GOPROXY=off")
	return testbed.Start(s.t, name, cmd)
}

// redirects picks the variables that would lead a command to a peer or a proxy of the developer's.
func redirects(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	return strings.HasPrefix(name, "OSIRIS_") || strings.HasSuffix(name, "_PROXY")
}

func (s *shell) listeners() int {
	s.t.Helper()
	output, err := s.machine.Command("ss", "--no-header", "--listening", "--tcp", "--numeric").Output()
	testbed.Must(s.t, err)
	return strings.Count(string(output), "\n")
}
