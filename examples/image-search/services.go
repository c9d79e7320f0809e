package main

import (
	"bytes"
	"context"
	"errors"
	"image"
	"log"
	"runtime"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/feature"
	"github.com/osiris-hdb/osiris/examples/image-search/internal/index"
	"github.com/osiris-hdb/osiris/examples/image-search/internal/page"
	"github.com/osiris-hdb/osiris/examples/image-search/internal/picture"
	"github.com/osiris-hdb/osiris/node"
)

type pathInput struct {
	Path string `json:"path"`
}

type previewInput struct {
	Preview []byte `json:"preview"`
}

type nearestInput struct {
	Path  string `json:"path"`
	Count int    `json:"count"`
}

type nothing struct{}

func libraryServices(pictures folder) []node.Service {
	read := node.Func("picture.read", func(_ context.Context, in pathInput) (index.Entry, error) {
		entry, refusal := pictures.read(in.Path)
		if refusal != nil {
			log.Printf("  skipped %q: %q", in.Path, refusal.Message)
			return entry, refusal
		}
		return entry, nil
	})
	read.Concurrency = min(runtime.NumCPU(), 4) // a decoded photo can take hundreds of megabytes
	return []node.Service{read}
}

func colourServices() []node.Service { return extractor("features.colour", feature.Colour) }

func textureServices() []node.Service { return extractor("features.texture", feature.Texture) }

func extractor(name string, extract func(image.Image) feature.Vector) []node.Service {
	service := node.Func(name, func(_ context.Context, in previewInput) (feature.Vector, error) {
		preview, err := picture.Decode(bytes.NewReader(in.Preview))
		if err != nil {
			return nil, &node.Error{Code: "bad_input", Message: err.Error()}
		}
		return extract(preview), nil
	})
	service.Concurrency = runtime.NumCPU()
	return []node.Service{service}
}

func indexServices(pictures *index.Index) []node.Service {
	return []node.Service{
		node.Func("index.put", func(ctx context.Context, entry index.Entry) (nothing, error) {
			log.Printf("  indexing %q", entry.Name)
			return nothing{}, pictures.Put(node.CallFrom(ctx).Key, entry)
		}),
		node.Func("index.retract", func(ctx context.Context, in pathInput) (nothing, error) {
			return nothing{}, pictures.Retract(node.CallFrom(ctx).Undoes, in.Path)
		}),
		node.Func("index.remove", func(ctx context.Context, in pathInput) (nothing, error) {
			if old, err := pictures.Get(in.Path); err == nil {
				log.Printf("  dropping %q", old.Name)
			}
			return nothing{}, pictures.Remove(node.CallFrom(ctx).Key, in.Path)
		}),
		node.Func("index.nearest", func(_ context.Context, in nearestInput) ([]index.Match, error) {
			matches, err := pictures.Nearest(in.Path, in.Count)
			if errors.Is(err, index.ErrNotIndexed) {
				err = &node.Error{Code: "not_indexed", Message: err.Error()}
			}
			return matches, err
		}),
		node.Func("index.page", func(_ context.Context, request page.Request) (string, error) {
			return page.Render(pictures, request)
		}),
	}
}
