package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// program is an exec block.
type program struct {
	command attribute[[]string]
	dir     attribute[string]
	env     attribute[map[string]string]
	text    attribute[bool] // whether stdout is text
	rules   rules
}

var execSchema = source.Schema{
	Required: []string{"command"},
	Optional: slices.Concat([]string{"dir", "env", "output"}, ruleAttributes),
}

var errNoArgv = errors.New(`must be a list of the program and its arguments, such as ["wc", "-l"]; ` +
	`no shell is involved unless you name one: ["sh", "-c", "..."]`)

func (d *decoder) exec(body *hclsyntax.Body) *program {
	d.diags = append(d.diags, execSchema.Check(body, "an exec block")...)
	p := &program{
		command: decodeAttribute(d, body, "command", beforeCall, readCommand),
		dir:     decodeAttribute(d, body, "dir", beforeCall, optional(readText)),
		env:     decodeAttribute(d, body, "env", beforeCall, optional(readVariables)),
		text:    decodeAttribute(d, body, "output", beforeCall, optional(readOutputFormat)),
		rules:   d.rules(body, 0, math.MaxInt32),
	}
	if p.command.expr != nil {
		if line, ok := body.Attributes["command"].Expr.(*hclsyntax.TemplateExpr); ok {
			d.errorf(line.Range(), "Invalid value", `"command" %s.`, errNoArgv)
		}
	}
	return p
}

func readCommand(v json.RawMessage) ([]string, error) {
	var argv []string
	for element := range value.EachElement(v) {
		arg, err := readText(element)
		if err != nil {
			return nil, fmt.Errorf("element %d %w", len(argv), err)
		}
		argv = append(argv, arg)
	}
	if len(argv) == 0 || argv[0] == "" {
		return nil, errNoArgv
	}
	return argv, nil
}

func readVariables(v json.RawMessage) (map[string]string, error) {
	variables, err := readTexts(v)
	for name := range variables {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, fmt.Errorf("has %q, which is not a valid name for a variable", head(name))
		}
	}
	return variables, err
}

func readOutputFormat(v json.RawMessage) (isText bool, err error) {
	format, _ := value.Text(v)
	if format != "json" && format != "text" {
		return false, errors.New(`must be "json" or "text"`)
	}
	return format == "text", nil
}

func (p *program) run(ctx context.Context, s *scope) call.Outcome {
	argv, dir, variables, isText := p.command.get(s), source.Resolve(s.dir, p.dir.get(s)), p.env.get(s), p.text.get(s)
	if s.err != nil {
		return s.refusal()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr := &bounded{overflow: stop}, &tail{}
	cmd := newCommand(ctx, argv, dir)
	for _, d := range callData(s.request) {
		cmd.Env = append(cmd.Env, d.variable+"="+d.text)
	}
	for name, text := range variables {
		cmd.Env = append(cmd.Env, name+"="+text)
	}
	err := runProcess(cmd, s.input(), stdout, stderr)
	switch state := cmd.ProcessState; {
	case cmd.Process == nil:
		return notStarted(argv[0], err)
	case stdout.full:
		return unreadable(errBodyTooLarge)
	case state == nil:
		return lost(call.CodeExit, fmt.Sprintf("lost track of %s: %v", argv[0], err))
	case !state.Exited() || !state.Success() && ctx.Err() != nil:
		return lost(call.CodeExit, withDetail(fmt.Sprintf("%s ended with %s", argv[0], state), stderr.String()))
	}
	return p.rules.judge(s, exited(argv[0], cmd.ProcessState.ExitCode(), stdout.kept, stderr.String(), isText))
}

func newCommand(ctx context.Context, argv []string, dir string) *exec.Cmd {
	name := argv[0]
	if filepath.Base(name) != name {
		name = source.Resolve(dir, name)
	}
	cmd := exec.CommandContext(ctx, name, argv[1:]...)
	cmd.Dir = dir
	cmd.Env = cmd.Environ()
	return cmd
}

func notStarted(name string, err error) call.Outcome {
	if errors.Is(err, syscall.E2BIG) { // the call is at fault, not the provider
		return call.Outcome{Kind: call.Permanent, Code: call.CodeTooLarge, Message: head(name) +
			": the arguments and environment are past the system's limit (on Linux, 128 KiB each); read large values from stdin"}
	}
	return unavailable(head(fmt.Sprintf("cannot start %s: %v", name, err)))
}

func exited(name string, status int, stdout []byte, stderr string, isText bool) response {
	r := response{status: status, body: stdout, parse: parseStdoutJSON, kind: call.Succeeded, code: call.CodeExit}
	if isText {
		r.parse = parseStdoutText
	}
	r.detail = withDetail(fmt.Sprintf("%s exited with status %d", name, status), stderr)
	if status != 0 {
		r.kind = call.Transient
		if code, _ := declaredError(stdout); code != "" {
			r.kind = call.Permanent
		}
	}
	return r
}

func parseStdoutJSON(stdout []byte) (json.RawMessage, error) {
	v, err := parseJSON(stdout)
	if err != nil && !errors.Is(err, value.ErrTooLarge) {
		return nil, fmt.Errorf(`%w; if the program prints plain text, set output = "text"`, err)
	}
	return v, err
}

func parseStdoutText(stdout []byte) (json.RawMessage, error) {
	if len(stdout) == 0 {
		return value.Null, nil
	}
	if line, ok := bytes.CutSuffix(stdout, []byte("\n")); ok {
		stdout = bytes.TrimSuffix(line, []byte("\r"))
	}
	return parseText(stdout)
}

// bounded is a writer that keeps up to maxBody bytes, and calls overflow if there are more.
type bounded struct {
	kept     []byte
	full     bool
	overflow func()
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.full || len(b.kept)+len(p) > maxBody {
		b.kept, b.full = nil, true
		b.overflow()
	} else {
		b.kept = append(b.kept, p...)
	}
	return len(p), nil
}
