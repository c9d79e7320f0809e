package main

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestRepeatsAndLateCallsChangeNothing(t *testing.T) {
	handler := routes()
	for _, step := range []struct{ path, key, undoes, lampsLeft string }{
		{"/holds", "first", "", "18"},
		{"/holds", "first", "", "18"},
		{"/holds/free", "first-undo", "first", "20"},
		{"/holds/free", "first-undo", "first", "20"},
		{"/holds/free", "late-undo", "late", "20"},
		{"/holds", "late", "", "20"},
	} {
		request := httptest.NewRequest("POST", step.path, strings.NewReader(`{"item": "lamp", "count": 2}`))
		request.Header.Set("Idempotency-Key", step.key)
		request.Header.Set("Osiris-Undoes", step.undoes)
		handler.ServeHTTP(httptest.NewRecorder(), request)
		books := httptest.NewRecorder()
		handler.ServeHTTP(books, httptest.NewRequest("GET", "/", nil))
		if !strings.Contains(books.Body.String(), `"lamp":`+step.lampsLeft) {
			t.Fatalf("after %+v the shop has %s", step, books.Body)
		}
	}
}
