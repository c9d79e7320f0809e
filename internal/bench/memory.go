package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// memory is in KiB. Anonymous memory leaves out mapped files.
type memory struct{ resident, anonymous int }

// A meter samples the total memory of some processes once a second.
type meter struct {
	done chan struct{}
	peak chan memory
}

func startMeter(pids []int) meter {
	m := meter{done: make(chan struct{}), peak: make(chan memory)}
	go func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		var peak memory
		for running := true; running; {
			select {
			case <-ticker.C:
			case <-m.done:
				running = false
			}
			now := sample(pids)
			peak = memory{max(peak.resident, now.resident), max(peak.anonymous, now.anonymous)}
		}
		m.peak <- peak
	}()
	return m
}

func (m meter) stop() memory {
	close(m.done)
	return <-m.peak
}

// sample reads Linux's accounts. Elsewhere there are none, and the total is zero.
func sample(pids []int) (total memory) {
	for _, pid := range pids {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if err == nil {
			total.resident += field(string(text), "Rss")
			total.anonymous += field(string(text), "Pss_Anon")
		}
	}
	return total
}

func field(rollup, name string) int {
	_, rest, _ := strings.Cut(rollup, "\n"+name+":")
	number, _, _ := strings.Cut(rest, "kB")
	kib, _ := strconv.Atoi(strings.TrimSpace(number))
	return kib
}
