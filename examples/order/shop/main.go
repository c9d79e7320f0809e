// Shop serves the stock, payments and parcels of the order example. It keeps everything in memory;
// a real service would commit each answer together with its effect.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// The largest amounts, in cents.
const (
	cardLimit    = 10_000
	invoiceLimit = 100_000
)

var prices = map[string]int{"lamp": 4_000, "desk": 30_000, "piano": 500_000}

type request struct {
	Item  string `json:"item"`
	Count int    `json:"count"`
	Cents int    `json:"cents"`

	key, undoes string
}

type answer struct {
	status int
	body   any
}

type shop struct {
	mu      sync.Mutex
	answers map[string]answer  // by idempotency key
	holds   map[string]request // likewise
	Stock   map[string]int     `json:"stock"`
	Takings int                `json:"takings"`
	Parcels int                `json:"parcels"`
}

func main() {
	address := flag.String("listen", "127.0.0.1:8470", "the `address` to serve on")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatalf("%v; choose another address with -listen", err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal((&http.Server{Handler: routes(), ReadTimeout: time.Minute}).Serve(listener))
}

func routes() http.Handler {
	s := &shop{answers: map[string]answer{}, holds: map[string]request{}, Stock: map[string]int{"lamp": 20, "desk": 5, "piano": 1}}
	mux := http.NewServeMux()
	mux.Handle("POST /holds", s.once(s.hold))
	mux.Handle("POST /holds/free", s.once(s.free))
	mux.Handle("POST /debits", s.once(s.pay("card", cardLimit, "declined")))
	mux.Handle("POST /invoices", s.once(s.pay("invoice", invoiceLimit, "no_credit")))
	mux.Handle("POST /parcels", s.once(s.dispatch))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		ok(s).send(w)
	})
	return mux
}

// once makes an operation idempotent: a key that comes again gets its first answer, and no effect.
func (s *shop) once(operation func(request) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req := request{key: r.Header.Get("Idempotency-Key"), undoes: r.Header.Get("Osiris-Undoes")}
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&req); err != nil || req.key == "" {
			refuse("invalid", "send an Idempotency-Key, and a JSON object whose numbers are whole").send(w)
			return
		}
		s.mu.Lock()
		a, seen := s.answers[req.key]
		if !seen {
			a = operation(req)
			s.answers[req.key] = a
		}
		s.mu.Unlock()
		a.send(w)
	}
}

func (s *shop) hold(r request) answer {
	switch left, listed := s.Stock[r.Item]; {
	case !listed:
		return refuse("unknown_item", "the shop has only lamp, desk and piano")
	case r.Count < 1:
		return refuse("invalid", "the count must be at least 1")
	case r.Count > left:
		return refuse("sold_out", fmt.Sprintf("only %d left", left))
	}
	s.Stock[r.Item] -= r.Count
	s.holds[r.key] = r
	return ok(map[string]int{"cents": prices[r.Item] * r.Count})
}

// free undoes a hold. That may never have arrived, and if it arrives later it is refused.
func (s *shop) free(r request) answer {
	if held, found := s.holds[r.undoes]; found {
		s.Stock[held.Item] += held.Count
		delete(s.holds, r.undoes)
	}
	s.answers[r.undoes] = refuse("undone", "this hold was called off")
	return ok(nil)
}

func (s *shop) pay(method string, limit int, refusal string) func(request) answer {
	return func(r request) answer {
		if r.Cents > limit {
			return refuse(refusal, fmt.Sprintf("the limit by %s is %d cents", method, limit))
		}
		s.Takings += r.Cents
		return ok(map[string]string{"method": method})
	}
}

func (s *shop) dispatch(request) answer {
	s.Parcels++
	return ok(map[string]string{"parcel": fmt.Sprintf("P-%d", s.Parcels)})
}

func ok(body any) answer { return answer{http.StatusOK, body} }

// refuse gives a permanent error, whose code a process can catch.
func refuse(code, message string) answer {
	return answer{http.StatusUnprocessableEntity, map[string]any{"error": map[string]string{"code": code, "message": message}}}
}

func (a answer) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_ = json.NewEncoder(w).Encode(a.body) // a caller that has gone will ask again
}
