package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/trial"
)

// testReport is what test prints as JSON.
type testReport struct {
	Passed int            `json:"passed"`
	Failed int            `json:"failed"`
	Tests  []trial.Result `json:"tests"`
}

func (a *app) testCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run test blocks in virtual time, with no peer",
		Long: `Run the files' test blocks on the real engine, with mocked services and a virtual clock.

With --explore, each test that passes is run again with every call failing in turn, and with a
cancel at every point. Each distinct ending is printed with the effects that it leaves in place.`,
		Example: `  osiris test .
  osiris test . --run declined --explore
  osiris test . --junit report.xml`,
		Args: takes("PATH..."),
	}
	pattern := command.Flags().String("run", "", "run only the tests whose names match this regular `expression`")
	junit := command.Flags().String("junit", "", "also write the results to this `file`, as JUnit XML")
	explore := command.Flags().Bool("explore", false, "show how each run can end if something goes wrong")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		if strings.HasSuffix(strings.ToLower(*junit), ".hcl") {
			return usagef("--junit would overwrite %s: give it the name of the report, such as report.xml", *junit)
		}
		tests, err := chooseTests(paths, *pattern)
		if err != nil {
			return err
		}
		report := a.runTests(tests, *explore)
		if err := a.show(report, func() { a.out.Linef("%d passed, %d failed", report.Passed, report.Failed) }); err != nil {
			return err
		}
		if err := writeJUnit(*junit, report.Tests); err != nil {
			return fmt.Errorf("cannot write the report for --junit: %w", err)
		}
		if report.Failed > 0 {
			return exitf(exitFailed, "%d of %s failed", report.Failed, render.Count(len(tests), "test", "tests"))
		}
		return nil
	}
	return command
}

// readTests is readProject, with the test blocks checked too.
func readTests(paths []string) (project, []*trial.Test, error) {
	p, err := readProject(paths)
	if err != nil {
		return p, nil, err
	}
	tests, diags := trial.Decode(p.files, p.processes)
	return p, tests, source.AsError(diags, p.files)
}

func chooseTests(paths []string, pattern string) ([]*trial.Test, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, usagef("--run takes a regular expression: %v", err)
	}
	_, tests, err := readTests(paths)
	if err != nil {
		return nil, err
	}
	if len(tests) == 0 {
		return nil, usagef("there is no test block in %s", strings.Join(paths, ", "))
	}
	if tests = slices.DeleteFunc(tests, func(t *trial.Test) bool { return !wanted.MatchString(t.Name) }); len(tests) == 0 {
		return nil, usagef("no test's name matches %q: leave out --run to see them all", pattern)
	}
	return tests, nil
}

func (a *app) runTests(tests []*trial.Test, explore bool) (report testReport) {
	for _, t := range tests {
		began := time.Now()
		result := t.Run()
		if result.Passed {
			report.Passed++
		} else {
			report.Failed++
		}
		if explore && result.Passed {
			result.Exploration = t.Explore()
		}
		result.Took = time.Since(began)
		if report.Tests = append(report.Tests, result); !a.json {
			trial.Print(a.out, result)
		}
	}
	return report
}

func writeJUnit(path string, results []trial.Result) error {
	if path == "" {
		return nil
	}
	text, err := trial.JUnit(results)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}
