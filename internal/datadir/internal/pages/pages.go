// Package pages checks the structure of a bbolt file without trusting it.
//
// bbolt cannot do that itself: it follows what its mapping says, so a bad page makes it fault, loop,
// or panic in a goroutine of its own. This reader takes one page for each level of the tree, and one
// bit for each page of the file. Only the two headers have checksums, so a changed value passes.
package pages

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"

	"go.etcd.io/bbolt"
)

// The layout of version 2 of bbolt's format, which is in the machine's byte order.
const (
	magic   = 0xED0CDAED
	version = 2

	pageHeader   = 16 // id, kind, count, overflow
	elementSize  = 16
	bucketHeader = 16 // root, sequence
	metaSize     = 64

	branchPage = 1
	leafPage   = 2
	bucketFlag = 1
	noFreelist = math.MaxUint64

	minPageSize = 1 << 10
	maxPageSize = 16 << 20
	maxDepth    = 64 // of pages, through nested buckets
)

var order = binary.NativeEndian

// Tree is one committed state of a file.
type Tree struct {
	PageSize int64
	Root     uint64
	Pages    uint64 // none at or past this one is in use
}

// Summary counts what a tree holds.
type Summary struct {
	Keys  int64
	Bytes int64 // of keys and values with their headers; buckets count only by what is in them
}

type header struct {
	Tree
	freelist, commit uint64
}

// Newest returns the last tree that was committed. It wants both headers whole. bbolt would make do
// with one, and so silently forget the last commit, which was acknowledged.
func Newest(file io.ReaderAt, size int64) (Tree, error) {
	if size == 0 {
		return Tree{}, errors.New("it is empty")
	}
	newest, err := readHeader(file, 0)
	if err != nil {
		return Tree{}, fmt.Errorf("its first header %w", err)
	}
	second, err := readHeader(file, newest.PageSize)
	if err != nil {
		return Tree{}, fmt.Errorf("its second header %w", err)
	}
	if second.commit > newest.commit {
		newest = second
	}
	if newest.Pages > uint64(size/newest.PageSize) {
		return Tree{}, fmt.Errorf("it is cut short, at %d of %d bytes", size, newest.Pages*uint64(newest.PageSize))
	}
	if newest.freelist != noFreelist {
		return newest.Tree, ErrFreelist
	}
	return newest.Tree, nil
}

// ErrFreelist comes with the tree of a file that stores its list of free pages, which is not checked.
var ErrFreelist = errors.New("it was written by another program")

func readHeader(file io.ReaderAt, at int64) (header, error) {
	meta := make([]byte, metaSize)
	if _, err := file.ReadAt(meta, at+pageHeader); errors.Is(err, io.EOF) {
		return header{}, errors.New("is cut short")
	} else if err != nil {
		return header{}, fmt.Errorf("cannot be read: %w", err)
	}
	h := header{
		Tree:     Tree{PageSize: int64(order.Uint32(meta[8:])), Root: order.Uint64(meta[16:]), Pages: order.Uint64(meta[40:])},
		freelist: order.Uint64(meta[32:]), commit: order.Uint64(meta[48:]),
	}
	sum := fnv.New64a()
	sum.Write(meta[:56])
	switch {
	case order.Uint32(meta) != magic:
		return h, errors.New("is not that of a store")
	case order.Uint64(meta[56:]) != sum.Sum64():
		return h, errors.New("fails its checksum")
	case order.Uint32(meta[4:]) != version || h.PageSize < minPageSize || h.PageSize > maxPageSize:
		return h, errors.New("is of an unknown kind")
	}
	return h, nil
}

// Walk visits every page of a tree, and returns the first fault. With values, it also reads the
// pages that hold nothing else, which shows only whether the disk can.
func Walk(file io.ReaderAt, tree Tree, values bool) (Summary, error) {
	w := &walker{file: file, Tree: tree, values: values, seen: make([]uint64, tree.Pages/64+1)}
	err := w.page(tree.Root, 0, span{})
	return w.Summary, err
}

type walker struct {
	Tree
	Summary
	file    io.ReaderAt
	values  bool
	seen    []uint64
	buffers [maxDepth][]byte
}

// span is where a page's keys must lie: from first on, and before limit. Both are nil at a root.
type span struct{ first, limit []byte }

// node is a page with its overflow, or a small bucket that lies within a value.
type node struct {
	id       uint64
	at, size int64
	head     []byte // its beginning
}

func (w *walker) page(id uint64, depth int, keys span) error {
	if id < 2 || id >= w.Pages || depth == maxDepth {
		return fmt.Errorf("a link leads to page %d, which cannot be part of it", id)
	}
	if w.buffers[depth] == nil {
		w.buffers[depth] = make([]byte, w.PageSize)
	}
	n := node{id: id, at: int64(id) * w.PageSize, head: w.buffers[depth]}
	if _, err := w.file.ReadAt(n.head, n.at); err != nil {
		return n.fault("cannot be read: %w", err)
	}
	last := id + uint64(order.Uint32(n.head[12:]))
	if order.Uint64(n.head) != id || last >= w.Pages {
		return n.fault("is overwritten")
	}
	for p := id; p <= last; p++ {
		if w.seen[p/64]&(1<<(p%64)) != 0 {
			return fmt.Errorf("page %d is used twice", p)
		}
		w.seen[p/64] |= 1 << (p % 64)
	}
	n.size = int64(last-id+1) * w.PageSize
	if w.values && last > id {
		if _, err := io.Copy(io.Discard, io.NewSectionReader(w.file, n.at, n.size)); err != nil {
			return n.fault("cannot be read: %w", err)
		}
	}
	if order.Uint16(n.head[8:]) == branchPage {
		return w.branch(n, depth, keys)
	}
	return w.leaf(n, depth, keys, false)
}

func (w *walker) branch(n node, depth int, keys span) error {
	var child uint64
	var childKey []byte
	err := w.elements(n, keys, func(e element) error {
		if childKey != nil {
			if err := w.page(child, depth+1, span{childKey, e.key}); err != nil {
				return err
			}
		}
		child, childKey = e.child, e.key
		return nil
	})
	if err != nil {
		return err
	}
	return w.page(child, depth+1, span{childKey, keys.limit})
}

func (w *walker) leaf(n node, depth int, keys span, inline bool) error {
	if order.Uint16(n.head[8:]) != leafPage {
		return n.fault("is overwritten")
	}
	return w.elements(n, keys, func(e element) error {
		w.Keys++
		switch {
		case e.flags == 0:
			w.Bytes += elementSize + int64(len(e.key)) + e.size
			return nil
		case e.flags != bucketFlag || inline || e.size < bucketHeader || e.size > w.PageSize:
			return n.fault("has an entry of no known kind")
		}
		value, err := w.read(n, e.at, e.size)
		if err != nil {
			return err
		}
		if root := order.Uint64(value); root != 0 {
			return w.page(root, depth+1, span{})
		}
		if value = value[bucketHeader:]; len(value) < pageHeader {
			return n.fault("has a bucket that is cut short")
		}
		return w.leaf(node{id: n.id, size: int64(len(value)), head: value}, depth, span{}, true)
	})
}

type element struct {
	key      []byte
	child    uint64 // of a branch
	flags    uint32 // of a leaf, like the place of the value
	at, size int64
}

// elements checks more than bbolt needs: it packs keys and values without gaps, and a parent names
// the first key of each child. That shows most changes to a count or a length.
func (w *walker) elements(n node, keys span, visit func(element) error) error {
	count := int64(order.Uint16(n.head[10:]))
	if count == 0 && keys.first != nil {
		return n.fault("has lost its entries")
	}
	table, err := w.read(n, pageHeader, count*elementSize)
	if err != nil {
		return err
	}
	var previous []byte
	next := pageHeader + count*elementSize
	for i := range count {
		raw := table[i*elementSize:]
		var e element
		if order.Uint16(n.head[8:]) == branchPage {
			e.child = order.Uint64(raw[8:])
		} else {
			e.flags, e.size, raw = order.Uint32(raw), int64(order.Uint32(raw[12:])), raw[4:]
		}
		at, length := pageHeader+i*elementSize+int64(order.Uint32(raw)), int64(order.Uint32(raw[4:]))
		e.at = at + length
		if at != next || length == 0 || length > bbolt.MaxKeySize || e.at+e.size > n.size {
			return n.fault("has an entry out of place")
		}
		if e.key, err = w.read(n, at, length); err != nil {
			return err
		}
		if i == 0 && keys.first != nil && !bytes.Equal(e.key, keys.first) ||
			bytes.Compare(previous, e.key) >= 0 || keys.limit != nil && bytes.Compare(e.key, keys.limit) >= 0 {
			return n.fault("has keys out of order")
		}
		if err := visit(e); err != nil {
			return err
		}
		previous, next = e.key, e.at+e.size
	}
	return nil
}

func (w *walker) read(n node, at, length int64) ([]byte, error) {
	switch {
	case at+length > n.size:
		return nil, n.fault("has an entry out of place")
	case at+length <= int64(len(n.head)):
		return n.head[at : at+length], nil
	}
	data := make([]byte, length)
	if _, err := w.file.ReadAt(data, n.at+at); err != nil {
		return nil, n.fault("cannot be read: %w", err)
	}
	return data, nil
}

func (n node) fault(format string, args ...any) error {
	return fmt.Errorf("page %d %w", n.id, fmt.Errorf(format, args...))
}
