package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/rdf"
)

func (a *app) catalogAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add FILE...",
		Short: "Add or replace RDF documents",
		Long: `Add RDF/XML, Turtle or N-Triples files to the catalog. A document is named by its file's base name, and
replaces the one of that name. If one is broken, or goes against the schema, nothing changes.`,
		Example: "  osiris catalog add schema.ttl partitions.rdf",
		Args:    takes("FILE..."),
	}
	private := command.Flags().Bool("private", false, "keep them on this peer alone")
	command.RunE = func(command *cobra.Command, paths []string) error {
		var texts []api.DocumentText
		for _, path := range paths {
			text, err := readDocument(path)
			if err != nil {
				return usagef("%v", err)
			}
			texts = append(texts, api.DocumentText{Name: filepath.Base(path), Text: text})
		}
		client, err := a.connect(command.Context())
		if err != nil {
			return err
		}
		added, err := client.AddDocuments(command.Context(), texts, *private)
		if err != nil {
			return err
		}
		return a.show(added, func() {
			for _, d := range added.Documents {
				verb := "Unchanged"
				if d.Changed {
					verb = "Added"
				}
				a.out.Linef("%s %s (%s, %s)", verb, d.Name, scopeOf(*private), render.Count(d.Resources, "resource", "resources"))
			}
		})
	}
	return command
}

func readDocument(path string) (string, error) {
	var raw []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		raw, err = io.ReadAll(io.LimitReader(file, rdf.MaxSize+1))
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return "", usagef("cannot read %s: %v; name each file", path, cause.Err)
	} else if err != nil {
		return "", err
	} else if len(raw) > rdf.MaxSize {
		return "", usagef("%s is past the limit of %d MiB for a document; split it", path, rdf.MaxSize>>20)
	}
	return rdf.Text(filepath.Base(path), raw)
}

func (a *app) catalogRemoveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove a document",
		Long:    "Remove this peer's private document of that name, or if it has none, the public one.",
		Example: "  osiris catalog remove partitions.rdf",
		Args:    takes("NAME"),
		ValidArgsFunction: a.completeContents(func(contents api.Contents, offer func(word, about string)) {
			for _, d := range contents.Documents {
				offer(d.Name, scopeOf(d.Private))
			}
		}),
	}
	private, public := command.Flags().Bool("private", false, "only a private one"), command.Flags().Bool("public", false, "only the public one")
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
		scope := ""
		if *private && *public {
			return usagef("give one of --private and --public")
		} else if *private || *public {
			scope = scopeOf(*private)
		}
		removed, err := client.RemoveDocument(ctx, args[0], scope)
		if err != nil {
			return err
		}
		return a.show(removed, func() { a.out.Linef("Removed %s (%s)", removed.Removed, scopeOf(removed.Private)) })
	})
	return command
}
