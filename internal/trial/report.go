package trial

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/cli/render"
)

// maxWays is how many of the ways to an ending are printed.
const maxWays = 6

// Print shows a result to a person.
func Print(out render.Printer, r Result) {
	verdict := render.Cell{Text: "PASS", Colour: render.Green}
	if !r.Passed {
		verdict = render.Cell{Text: "FAIL", Colour: render.Red}
	}
	details := fmt.Sprintf("%s:%d", r.File, r.Line)
	if r.Elapsed > 0 {
		details += ", " + span(time.Duration(r.Elapsed*float64(time.Second))) + " of virtual time"
	}
	out.Table(nil, []render.Row{{verdict, {Text: r.Name}, {Text: "(" + details + ")", Colour: render.Faint}}})
	for _, failure := range r.Failures {
		out.Message(render.Cell{}, indent(failure))
		out.Linef("")
	}
	if r.Exploration != nil {
		out.Message(render.Cell{}, indent(r.Exploration.text()))
		out.Linef("")
	}
}

func indent(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = "      " + line
		}
	}
	return strings.Join(lines, "\n")
}

func (x *Exploration) text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s led to %s.\n", render.Count(x.Tried, "fault", "faults"), render.Count(len(x.Endings), "ending", "endings"))
	if x.Tried < x.Faults {
		fmt.Fprintf(&out, "The bound was reached with %d of %d faults untried, so there may be more. Explore a smaller input.\n", x.Faults-x.Tried, x.Faults)
	}
	if len(x.Assumed) > 0 {
		fmt.Fprintf(&out, "With no mock, these were taken to succeed with null: %s\n", strings.Join(x.Assumed, ", "))
	}
	for _, ending := range x.Endings {
		out.WriteString("\n" + ending.text())
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func (e Ending) text() string {
	head := e.Status
	if e.Error != nil && e.Error.Code != e.Status {
		head += " with " + render.Clip(describeFailure(e.Error), maxLineBytes)
	}
	if e.Trouble != "" {
		head += ", and not followed further. " + e.Trouble
	}
	ways := strings.Join(e.ReachedBy[:min(len(e.ReachedBy), maxWays)], "; ")
	if more := len(e.ReachedBy) - maxWays; more > 0 {
		ways += fmt.Sprintf("; and %d more", more)
	}
	effects := []string{"nothing"}
	for i, effect := range e.Effects {
		effects = append(effects[:i], fmt.Sprintf("%s (%s)", effect.Step, effect.Service))
		if !effect.Certain {
			effects[i] = "possibly " + effects[i]
		}
	}
	return fmt.Sprintf("%s\n  reached by  %s\n  leaves      %s\n", head, ways, strings.Join(effects, ", "))
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns results as JUnit XML, with a suite for each file.
func JUnit(results []Result) ([]byte, error) {
	report := junitSuites{junitCounts: junitCounts{Tests: len(results)}}
	var suite *junitSuite
	for _, r := range results {
		if suite == nil || suite.Name != r.File {
			suite = &junitSuite{Name: r.File}
			report.Suites = append(report.Suites, suite)
		}
		c := junitCase{Name: r.Name, Class: r.Process, File: r.File, Line: r.Line, Time: fmt.Sprintf("%.3f", r.Took.Seconds())}
		if !r.Passed {
			summary, _, _ := strings.Cut(r.Failures[0], "\n")
			c.Failure = &junitFailure{Message: summary, Text: strings.Join(r.Failures, "\n\n")}
			suite.Failures++
			report.Failures++
		}
		if r.Exploration != nil {
			c.Out = r.Exploration.text()
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
