package service

import (
	"sync"
	"time"
)

// workerIdle is about how long a goroutine waits for another attempt.
const workerIdle = time.Second

// workers keeps goroutines that have made an attempt, since growing a new stack costs more than a quick call.
var workers struct {
	sync.Mutex
	idle    []chan *attempt // the last is the one that ran last
	unused  int             // so many of the first have had nothing to do since the last dismissal
	dismiss *time.Timer     // set while any is idle
}

// spawn makes an attempt on a goroutine of its own.
func spawn(a *attempt) {
	workers.Lock()
	last := len(workers.idle) - 1
	if last < 0 {
		workers.Unlock()
		go work(a)
		return
	}
	worker := workers.idle[last]
	workers.idle, workers.unused = workers.idle[:last], min(workers.unused, last)
	workers.Unlock()
	worker <- a
}

func work(a *attempt) {
	for next := make(chan *attempt, 1); a != nil; a = <-next {
		a.run()
		workers.Lock()
		if workers.idle = append(workers.idle, next); workers.dismiss == nil {
			workers.dismiss = time.AfterFunc(workerIdle, dismissUnused)
		}
		workers.Unlock()
	}
}

func dismissUnused() {
	workers.Lock()
	defer workers.Unlock()
	for _, worker := range workers.idle[:workers.unused] {
		close(worker)
	}
	workers.idle = workers.idle[workers.unused:]
	if workers.unused = len(workers.idle); workers.unused > 0 {
		workers.dismiss.Reset(workerIdle)
	} else {
		workers.dismiss = nil
	}
}
