package sim

import (
	"iter"
	"time"
)

// errand is a replica's background job, run on demand and one run at a time. It is a coroutine, so it
// can wait in the middle of production code while the clock alone says what happens next.
type errand struct {
	owner       *holderLife
	job         func(*errand) bool
	asked, busy bool
	waiters     []func(ok bool) // for the next run

	resume  func() (struct{}, bool)
	suspend func(struct{}) bool
	stop    func()
}

func (l *holderLife) newErrand(job func(*errand) bool) *errand {
	e := &errand{owner: l, job: job, stop: func() {}}
	l.errands = append(l.errands, e)
	return e
}

// kick asks for a run that begins after this call. Done, which may be nil, is told its outcome.
func (e *errand) kick(done func(ok bool)) {
	if e.asked = true; done != nil {
		e.waiters = append(e.waiters, done)
	}
	if !e.busy {
		e.busy = true
		e.owner.later(e.owner.within(time.Millisecond), func() {
			if e.resume == nil {
				e.resume, e.stop = iter.Pull(e.work)
			}
			e.resume()
		})
	}
}

func (e *errand) work(suspend func(struct{}) bool) {
	for e.suspend = suspend; ; {
		waiters := e.waiters
		e.asked, e.waiters = false, nil
		ok := e.job(e)
		for _, done := range waiters {
			e.owner.later(0, func() { done(ok) })
		}
		if e.busy = false; e.asked {
			e.kick(nil)
		}
		if !suspend(struct{}{}) {
			return
		}
	}
}

// await suspends the job until an event first calls done. It fails once the life has ended.
func (e *errand) await(begin func(done func(ok bool))) bool {
	l, over, outcome := e.owner, false, false
	if l.life != l {
		return false
	}
	begin(func(ok bool) {
		if !over && l.life == l {
			over, outcome = true, ok
			e.resume()
		}
	})
	return e.suspend(struct{}{}) && outcome
}
