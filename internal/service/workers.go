package service

import "time"

// workerIdle is how long a goroutine waits for another attempt.
const workerIdle = time.Second

var idleWorkers = make(chan func())

// spawn runs a function on a goroutine of its own. It prefers one that has made an attempt before, since
// growing a new stack costs more than a quick call.
func spawn(attempt func()) {
	select {
	case idleWorkers <- attempt:
	default:
		go work(attempt)
	}
}

func work(attempt func()) {
	idle := time.NewTimer(workerIdle)
	defer idle.Stop()
	for {
		attempt()
		idle.Reset(workerIdle)
		select {
		case attempt = <-idleWorkers:
		case <-idle.C:
			return
		}
	}
}
