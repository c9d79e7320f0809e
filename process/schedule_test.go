package process_test

import "testing"

func TestTheHashCoversWhatAScheduleMeans(t *testing.T) {
	hash := func(attributes string) string { return mustCompile(t, inProcess("schedule { "+attributes+" }")).Hash }
	const daily = `cron = "0 6 * * *"`
	if hash(daily) != hash(`cron = "0  6 * * * " ; timezone = "UTC" ; input = {} ; overlap = "skip" ; catch_up = "60m"`) {
		t.Error("spelling out the defaults changed the hash")
	}
	seen := map[string]bool{mustCompile(t, inProcess("")).Hash: true}
	for _, attributes := range []string{
		daily, `cron = "0 7 * * *"`, daily + ` ; timezone = "Asia/Tokyo"`, daily + ` ; input = 1`,
		daily + ` ; overlap = "queue"`, daily + ` ; catch_up = "0s"`,
	} {
		if seen[hash(attributes)] {
			t.Errorf("%s has the hash of another definition", attributes)
		}
		seen[hash(attributes)] = true
	}
}
