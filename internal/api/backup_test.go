package api

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func (f *fakeBackend) Doctor(context.Context) (Diagnosis, error) {
	return Diagnosis{}, f.record("Doctor")
}

// Backup breaks off after a while.
func (f *fakeBackend) Backup(context.Context) (io.ReadCloser, error) {
	begun := strings.NewReader(strings.Repeat("x", 128<<10))
	return io.NopCloser(io.MultiReader(begun, iotest.ErrReader(errors.New("bad sector")))), f.record("Backup")
}

func TestABackupThatBreaksOffOrIsRefusedIsAnError(t *testing.T) {
	body, err := NewClient(serve(t, &fakeBackend{})).Backup(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	n, err := io.Copy(io.Discard, body)
	if _, ok := errors.AsType[*UnreachableError](err); !ok || n == 0 {
		t.Errorf("got %d bytes and %v, want some and then an error", n, err)
	}
	_, err = NewClient(serve(t, &fakeBackend{err: Errorf(CodeDiskFull, "no room")})).Backup(t.Context())
	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Code != CodeDiskFull {
		t.Errorf("got %v, want the refusal", err)
	}
}
