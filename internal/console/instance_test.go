package console_test

import (
	"bytes"
	"flag"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

var readme = flag.Bool("readme", false, "make docs/images/console.png again")

func TestAnInstanceShowsItsRetriesAndUndoAndCanBeFreed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	undone, stuck, skipped := s.order("piano", "A-1042", api.Failed), s.order("vase", "", api.Stuck), s.order("vase", "", api.Stuck)
	b := s.open("/instances/" + undone[:len(undone)-1])
	b.see(".notice", "no_carrier at dispatch: nobody will carry this")
	b.see("[data-peer=cairo] .bar.tone-bad", "quote")
	b.see("[data-peer=cairo] .bar.tone-good", "quote #2")
	b.see("[data-peer=berlin] .bar.tone-undo", "undo charge")
	b.see("[data-peer=athens] .bar.tone-undo", "undo hold")
	b.see(".graph [data-name=hold][data-state=undone]")
	if *readme {
		b.saveForReadme()
	}

	b.click(".bar.tone-bad", "dispatch")
	b.see(".detail", "parcel.dispatch", "nobody will carry this", `"item": "piano"`, "19.90")
	b.see(".graph [data-name=dispatch][aria-pressed=true]")
	b.screenshot("instance-undone")
	b.click(".graph [data-name=quote]")
	b.until("document.querySelectorAll('.calls .row-link').length === 2")
	b.press("jj" + kb.Enter)
	b.see(".detail", "parcel.quote", "Output")

	b.visit("/instances/" + stuck)
	b.see(".notice", "its compensation failed", "the bank takes no refunds today")
	b.screenshot("instance-stuck")
	b.visit("/instances/" + skipped)
	b.click("button", "Retry")
	b.click("[name=skip]")
	b.fill("[name=output]", "{oops")
	b.click("dialog [type=submit]")
	b.see("dialog .notice", "The output is not JSON")
	b.screenshot("retry")
	b.fill("[name=output]", `{"by": "hand"}`)
	b.click("dialog [type=submit]")
	b.see("h1 .badge", "failed")

	s.bankOpen.Store(true)
	b.visit("/instances/" + stuck)
	b.see("h1 .badge", "stuck")
	b.press("r")
	b.click("dialog [type=submit]")
	b.see(".calls tr", "undo charge", "undone")
	b.see("h1 .badge", "failed")

	b.tolerate("status of 404")
	b.visit("/instances/0000")
	b.see(".empty", "Not found")
}

func (b *tab) saveForReadme() {
	b.do(chromedp.EmulateViewport(windowWidth, 960))
	picture, err := png.Decode(bytes.NewReader(b.picture()))
	testbed.Must(b.t, err)
	var small bytes.Buffer
	testbed.Must(b.t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, picture))
	testbed.Must(b.t, os.WriteFile("../../docs/images/console.png", small.Bytes(), 0o644))
}

func TestAWaitingInstanceIsSignalledOrCancelled(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	parent := s.start("return", "", `{"order": "7"}`)
	b := s.open("/instances/" + parent)
	b.click(".notice a")
	b.see(".facts", "Parent", parent)
	b.see(".notice", `approval: waiting for the signal "approve"`)
	queued := s.start("refund", "", `{"order": "7"}`)
	b.see(".timeline .fold")
	b.screenshot("instance-waiting")

	b.press("gl")
	b.see("tr", "order/7", parent, queued+" to write")
	b.screenshot("locks")
	b.click("a", queued)
	b.see(".notice", "is held to write by "+parent)
	b.click("button", "Cancel")
	b.click("[name=force]")
	b.click("dialog [type=submit]")
	b.see("h1 .badge", "terminated")

	b.visit("/instances/" + parent)
	b.click(".facts a.mono")
	b.click("button.primary", "Signal")
	const payload = `{"cents":123456789012345678901234567890,"rate":1.10}`
	b.fill("[name=payload]", payload)
	b.screenshot("signal")
	b.press(kb.Enter, kb.ModifierCtrl)
	b.see(".card", "Output", "123456789012345678901234567890", "1.10")
	if got := string(s.await(parent, api.Completed).Output); got != payload {
		t.Errorf("the signal arrived as %s", got)
	}

	b.visit("/instances/" + s.start("refund", "", `{"order": "8"}`))
	b.click("button", "Cancel")
	b.click("dialog [type=submit]")
	b.see("h1 .badge", "cancelled")
}

func TestALargeInstanceMakesASmallPage(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	small := func(b *tab) {
		t.Helper()
		if size := eval[[2]int](b, "[document.querySelectorAll('main *').length, document.body.textContent.length]"); size[0] > 1500 || size[1] > 20_000 {
			t.Errorf("the page has %d elements and %d characters", size[0], size[1])
		}
	}
	b := s.open("/instances/" + s.await(s.start("restock", "", `{"count": 2100}`), api.Completed).ID)
	b.click(".notice button", "Fetch all")
	b.see(".calls footer", "1–25 of 2,100")
	b.click("[title='Zoom in']")
	b.click(".timeline-names div") // which scrolls to it
	at := eval[[2]float64](b, `(bars => {
		const {x, y} = bars.getPointAtLength(0).matrixTransform(bars.getScreenCTM());
		return [x + 1, y + 3];
	})((document.querySelector('.timeline-pane').scrollLeft = 0, document.querySelector('.timeline path.bars')))`)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	b.see(".detail", "stock.count")
	b.click(".calls button", "Last")
	b.see(".calls footer", "2,076–2,100")
	b.click(".calls .row-link")
	b.see(".detail", "stock.count", "Output")
	b.click(".json-more", "2,050 more")
	b.see(".json-more", "2,000 more")
	small(b)
	b.screenshot("instance-large")

	s.deploy(`process "keep" { output = input }`)
	b.visit("/instances/" + s.start("keep", "", `{"text": "`+strings.Repeat("0123456789", 300_000)+`"}`))
	b.see(".card", "Output", "2,999,002 more characters")
	small(b)
}
