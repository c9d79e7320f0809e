// Image-search keeps a similarity index in step with a folder of pictures, and serves a page to
// search it. The work is done by four embedded peers, in one program or in one each.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

type options struct {
	folder, data, web, page, like string
	role, name, join, listen      string
}

func main() {
	log.SetFlags(0)
	o, err := parseFlags()
	if err != nil {
		log.Printf("image-search: %v", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	if err := run(ctx, o); err != nil && (ctx.Err() == nil || o.page != "") {
		log.Fatalf("image-search: %v", err)
	}
}

func parseFlags() (o options, err error) {
	flag.StringVar(&o.data, "data", "", "keep the peers and the index in this `folder` (default: a temporary one)")
	flag.StringVar(&o.web, "web", "127.0.0.1:0", "serve the search page at this `address`")
	flag.StringVar(&o.page, "page", "", "write a search's page to this `file` once the index is complete, and exit")
	flag.StringVar(&o.like, "like", "", "with -page, the `picture` to search for, as a path within FOLDER (default: the first)")
	flag.StringVar(&o.role, "role", "", "run only one peer: library, colour, texture or index")
	flag.StringVar(&o.name, "name", "", "with -role, the peer's name (default: its role)")
	flag.StringVar(&o.join, "join", "", "with -role, the `ticket` that the library printed")
	flag.StringVar(&o.listen, "listen", "", "with -role, the `address` for other peers, such as :7471 (default: on loopback)")
	flag.Usage = func() {
		log.Print("Usage: image-search [FLAGS] [FOLDER]\n\nIndexes the PNG and JPEG files in FOLDER, or else pictures that it draws.\n\n")
		flag.PrintDefaults()
	}
	flag.Parse()
	o.folder = flag.Arg(0)
	switch member := o.role != "" && o.role != libraryRole; {
	case flag.NArg() > 1:
		err = errors.New("give one folder, after the flags")
	case member && !slices.Contains(memberRoles, o.role):
		err = fmt.Errorf("there is no role %q; choose library, colour, texture or index", o.role)
	case o.role == "" && o.name+o.join+o.listen != "":
		err = errors.New("-name, -join and -listen describe one peer, so they need -role")
	case o.role != "" && o.data == "":
		err = errors.New("-role needs -data, so that the peer can come back")
	case o.role != "" && o.page != "":
		err = errors.New("-page runs all the peers, so leave out -role")
	case o.like != "" && o.page == "":
		err = errors.New("-like needs -page")
	case member && o.folder != "":
		err = errors.New("only the library reads the folder, so leave it out")
	case !member && o.join != "":
		err = errors.New("the library founds the cluster, so leave out -join")
	}
	return o, err
}

func run(ctx context.Context, o options) (err error) {
	if o.data == "" {
		if o.data, err = os.MkdirTemp("", "image-search-"); err != nil {
			return err
		}
		defer os.RemoveAll(o.data)
	}
	if o.data, err = filepath.Abs(o.data); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	c := &cluster{options: o, fail: fail}
	defer c.close()

	if slices.Contains(memberRoles, o.role) {
		if err := c.startMember(ctx, o.role, o.join); err != nil {
			return err
		}
		<-ctx.Done()
		return context.Cause(ctx)
	}

	pictures, err := openFolder(o.folder, o.data)
	if err != nil {
		return err
	}
	library, ticket, err := c.startLibrary(ctx, pictures)
	if err != nil {
		return err
	}
	if o.role == libraryRole {
		log.Printf("Start the other roles with -join %s", ticket)
	} else if err := c.startMembers(ctx, ticket); err != nil {
		return err
	}
	if err := deploy(ctx, library); err != nil {
		return err
	}
	if o.page != "" {
		return export(ctx, library, pictures, c.index, o)
	}
	return serve(ctx, library, pictures, o)
}

// pause returns an error if the program is to end.
func pause(ctx context.Context) error {
	select {
	case <-time.After(250 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
