package node

// stopWhenExpelled ends the peer's work once it is no longer a member. Closing it then says why.
func (p *peer) stopWhenExpelled() {
	p.onClose(p.repo.Expulsion)
	p.tasks.Go(func() {
		select {
		case <-p.repo.Expelled():
			p.space.stopWaiting()
			p.driver.Stop()
		case <-p.life.Done():
		}
	})
}
