package console_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/osiris-hdb/osiris/internal/api"
)

// lists waits until a card of the list shows just these instances.
func (b *tab) lists(card string, ids ...string) {
	b.t.Helper()
	b.until(fmt.Sprintf("JSON.stringify([...document.querySelectorAll('.card.%s td.id')].map(e => e.textContent)) === %s", card, quote(quote(ids))))
}

func TestFindingInstancesAndActingOnMany(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	b := s.open("/instances")
	b.see(".empty", "No instances yet")
	b.screenshot("instances-empty")
	waiting := []string{s.start("refund", "", `{"order": "1"}`), s.start("refund", "", `{"order": "2"}`)}
	stuck := []string{s.order("vase", "", api.Stuck), s.order("vase", "A-1040", api.Stuck)}
	var restocks []string
	for range 55 {
		restocks = append(restocks, s.start("restock", "", `{"count": 0}`))
	}
	keyed, failed := s.order("lamp", "A-1041 & co/é", api.Completed), s.order("piano", "", api.Failed)
	b.lists("stuck", stuck...)
	b.lists("running", waiting...)
	b.see(".card.running tr", `waiting for the signal "approve"`)
	b.screenshot("instances")

	b.choose("[name=process]", "restock")
	slices.Reverse(restocks)
	b.lists("main", restocks[:50]...)
	b.click("button", "Next")
	b.lists("main", restocks[50:]...)
	b.click("button", "Oldest first")
	slices.Reverse(restocks)
	b.lists("main", restocks[:50]...)
	b.click("button", "Next")
	b.do(chromedp.Reload())
	b.lists("main", restocks[50:]...)
	b.until("document.querySelector('[name=process]').value === 'restock'")

	b.press("gs")
	b.see("tr", "restock", "30 6 29 2 *", "Europe/Zurich", "in ")
	b.screenshot("schedules")
	b.press("/")
	b.see("[type=search]:focus")
	b.fill("[type=search]", "A-1041 & co/é")
	b.lists("main", keyed)
	b.fill("[type=search]", failed[:11])
	b.lists("main", failed)
	b.press(kb.Escape + "j" + kb.Enter)
	b.see(".about", failed)

	b.visit("/instances?process=refund")
	b.click("button", "Cancel many")
	b.fill("[name=older_than]", "1d")
	b.see("dialog", "No instance matches")
	b.fill("[name=older_than]", "0s")
	b.see("dialog [type=submit]:enabled", "Cancel 2 instances")
	b.screenshot("cancel-many")
	late := s.start("refund", "", `{"order": "3"}`)
	b.click("dialog [type=submit]")
	b.see(".toast", "Cancelled 2 instances")
	s.await(waiting[0], api.Cancelled)
	s.await(waiting[1], api.Cancelled)
	s.await(late, api.Running) // it was not in the preview

	s.bankOpen.Store(true)
	b.visit("/instances")
	b.click(".tabs button", "stuck")
	b.lists("main", stuck[1], stuck[0])
	b.click("button", "Retry stuck")
	b.click("dialog [type=submit]", "Retry 2 instances")
	s.await(stuck[0], api.Failed)
	s.await(stuck[1], api.Failed)
	b.do(chromedp.MouseClickXY(600, 5))
	b.see(".empty", "Nothing is stuck")
}

func TestARefreshKeepsTheUsersPlace(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	c.deploy("process \"p\" {\n wait \"w\" { signal = \"go\" }\n}")
	first := c.start("p", "", "{}")
	b := c.open("/instances?status=running")
	b.lists("main", first)
	b.press("j")
	eval[any](b, "getSelection().selectAllChildren(document.querySelector('td.id code'))")
	second := c.start("p", "", "{}")
	b.see("button", "Show what is new")
	b.lists("main", first)
	if kept := eval[[2]string](b, "[document.activeElement.hash, String(getSelection())]"); kept != [2]string{"#/instances/" + first, first} {
		t.Errorf("the focus and the selection are %q", kept)
	}
	b.click("button", "Show what is new")
	b.lists("main", second, first)

	// Headless Chromium hides no tab, so the page is told that it is hidden.
	runs := eval[[2]int](b, `import('./lib/poll.js').then(async ({poll}) => {
		const hide = (value) => Object.defineProperty(document, 'hidden', {value, configurable: true}).dispatchEvent(new Event('visibilitychange'));
		const pause = () => new Promise(done => setTimeout(done, 100));
		let runs = 0;
		poll(async () => { if (++runs === 1) hide(true); else await new Promise(() => {}); }, 1, new AbortController().signal, () => {});
		await pause();
		const hidden = runs;
		hide(false);
		while (runs === hidden) await pause();
		await pause();
		return [hidden, runs];
	})`)
	if runs != [2]int{1, 2} {
		t.Errorf("a poll had run %d times while hidden, and %d while its second run lasted; want 1 and 2", runs[0], runs[1])
	}
}
