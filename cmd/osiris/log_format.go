package main

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/hashicorp/go-hclog"
	"github.com/libp2p/go-libp2p/gologshim"
	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel"

	"github.com/osiris-hdb/osiris/internal/cli/render"
)

// logFormatFlag is --log-format. It takes effect as it is read, so that a mistake in the next setting is JSON too.
type logFormatFlag struct{ app *app }

func (a *app) addLogFormatFlag(command *cobra.Command) {
	command.Flags().Var(logFormatFlag{a}, "log-format", "how stderr is written: text, or json for one object a line")
	completeChoices(command, "log-format", "text", "json")
}

func (f logFormatFlag) Type() string { return "format" }

func (f logFormatFlag) String() string {
	if f.app.jsonLog {
		return "json"
	}
	return "text"
}

func (f logFormatFlag) Set(text string) error {
	switch strings.ToLower(text) {
	case "text":
		f.app.jsonLog, f.app.log = false, printer(os.Stderr)
	case "json":
		f.app.jsonLog, f.app.log = true, render.Printer{Out: entries{jsonLogger(hclog.Info)}}
	default:
		return errors.New("use text or json")
	}
	return nil
}

// asksForJSONLog finds the setting for a command that failed before it had read that.
func asksForJSONLog(command *cobra.Command, args []string) bool {
	format := os.Getenv("OSIRIS_LOG_FORMAT")
	for i, arg := range args {
		if given, ok := strings.CutPrefix(arg, "--log-format="); ok {
			format = given
		} else if arg == "--log-format" && i+1 < len(args) {
			format = args[i+1]
		}
	}
	return command.Flag("log-format") != nil && strings.EqualFold(format, "json")
}

func jsonLogger(level hclog.Level) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Level: level, Output: os.Stderr, JSONFormat: true})
}

// entries makes a log entry of each of the command's own messages. As in text, no --log-level hides them.
type entries struct{ logger hclog.Logger }

func (e entries) Write(text []byte) (int, error) {
	e.logger.Info(strings.TrimSpace(string(text)))
	return len(text), nil
}

// captureLibraries sends to a logger what libraries would write to stderr in formats of their own.
func captureLibraries(logger hclog.Logger) {
	log.SetFlags(0)
	log.SetOutput(logger.StandardWriter(&hclog.StandardLoggerOptions{InferLevels: true}))
	writeTo := func(name string, least slog.Level) slog.Handler {
		return slogHandler{logger: logger.Named(name), least: least}
	}
	gologshim.SetDefaultHandler(writeTo("libp2p", gologshim.ConfigFromEnv().LevelForSystem("")))
	otel.SetLogger(logr.FromSlogHandler(writeTo("traces", slog.LevelError)))
}

type slogHandler struct {
	logger hclog.Logger
	least  slog.Level
}

func (h slogHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.least }

func (h slogHandler) WithGroup(name string) slog.Handler {
	return slogHandler{h.logger.Named(name), h.least}
}

func (h slogHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.logger = h.logger.With(attr.Key, attr.Value.Resolve().String())
	}
	return h
}

func (h slogHandler) Handle(_ context.Context, record slog.Record) error {
	const step = slog.LevelWarn - slog.LevelInfo // between two of slog's levels
	level := min(max(hclog.Info+hclog.Level(record.Level/step), hclog.Trace), hclog.Error)
	h.WithAttrs(slices.Collect(record.Attrs)).(slogHandler).logger.Log(level, record.Message)
	return nil
}
