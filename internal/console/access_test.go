package console_test

import (
	"context"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

const guardedProcesses = `
process "open" {
  step "book" {
    service = "echo"
    compensate { service = "refuse" }
  }
  wait "go" { signal = "go" }
  fail "end" { code = "no" }
}
process "payment" {
  allow = ["finance"]
  wait "go" { signal = "go" }
}`

func newGuardedCluster(t *testing.T) *cluster {
	c := newCluster(t, []node.Service{echo("echo"), node.Func("refuse", func(context.Context, any) (any, error) { return nil, &node.Error{Code: "late"} })})
	c.deploy(guardedProcesses)
	return c
}

func (b *tab) signIn(token string) {
	b.t.Helper()
	b.fill("[name=token]", token)
	b.press(kb.Enter)
	b.see(".bearer")
}

func (b *tab) signOut() {
	b.t.Helper()
	b.click("[title='Sign out']")
	b.see(".sign-in")
}

func TestTheConsoleOffersWhatTheRoleMayDo(t *testing.T) {
	t.Parallel()
	c := newGuardedCluster(t)
	_, err := c.client.CreateRole(t.Context(), "finance", []string{"operator"})
	testbed.Must(t, err)
	stuck, payment := c.start("open", "", "{}"), c.start("payment", "", "{}")
	_, err = c.client.Signal(t.Context(), stuck, "go", "", nil)
	testbed.Must(t, err)
	c.await(stuck, api.Stuck)

	roles := []string{"viewer", "operator", "finance", "admin"} // each may do what those before it may
	pages := []struct {
		path, ready string
		offers      map[string]string // the least role, by a button's name
	}{
		{"/instances", "td", map[string]string{"Retry stuck…": "operator", "Cancel many…": "operator"}},
		{"/instances/" + stuck, ".facts", map[string]string{"Signal…": "operator", "Retry…": "operator", "Cancel…": "operator"}},
		{"/instances/" + payment, ".facts", map[string]string{"Signal…": "finance", "Cancel…": "finance"}},
		{"/processes", "td", map[string]string{"Start open": "operator", "Start payment": "finance"}},
		{"/processes/payment", ".facts", map[string]string{"Start": "finance", "Undeploy": "admin"}},
		{"/items", ".content h1", map[string]string{"Publish": "operator"}},
		{"/editor", ".editor", map[string]string{"Format": "viewer", "Run": "operator", "Deploy": "admin", "Access": "admin"}},
	}
	b := newTab(t, c.client.URL())
	b.do(chromedp.Navigate(c.client.URL()))
	for rank, role := range roles {
		token, err := c.client.CreateToken(t.Context(), "the-"+role, []string{role}, 0)
		testbed.Must(t, err)
		b.signIn(token.Secret)
		b.see(".bearer", "the-"+role)
		for _, page := range pages {
			b.visit(page.path)
			b.see(page.ready)
			offered := eval[[]string](b, "[...document.querySelectorAll('main .button, nav a')].map(e => e.ariaLabel ?? e.textContent)")
			for name, least := range page.offers {
				if want := rank >= slices.Index(roles, least); slices.Contains(offered, name) != want {
					t.Errorf("%s offers %s %q; want %q: %t", page.path, role, offered, name, want)
				}
			}
		}
		switch role {
		case "viewer":
			b.visit("/access")
			b.see(".empty", "needs the role admin")
		case "finance":
			b.visit("/instances/" + payment)
			b.click("button", "Signal")
			b.fill("[name=signal]", "note")
			b.click("dialog [type=submit]")
			b.see(".history tr", "the-finance", "Sent the signal note")
			b.see(".facts div", "Started by", "(admin)")
			b.screenshot("instance-actions")
		}
		b.signOut()
	}
}

func TestAnAdminManagesTokensAndRoles(t *testing.T) {
	t.Parallel()
	c := newGuardedCluster(t)
	b := c.open("/access")
	b.tolerate("status of 40")
	b.see(".empty", "no named tokens")
	b.click("button", "New role")
	b.fill("[name=name]", "finance")
	b.click("[name=role][value=operator]")
	b.click("dialog [type=submit]")
	b.see(".roles tr", "finance", "operator")

	b.click("button", "New token")
	b.fill("[name=name]", "billing")
	b.fill("[name=ttl]", "90d")
	b.click("dialog [type=submit]")
	b.see("dialog .notice", "needs a role")
	b.click("[name=role][value=finance]")
	b.screenshot("new-token")
	b.click("dialog [type=submit]")
	b.see(".secret code")
	secret := eval[string](b, "document.querySelector('.secret code').textContent")
	b.screenshot("secret")
	b.click("dialog button", "Close")
	b.see(".tokens tr", "billing", "finance", "(admin)")
	b.gone("body", secret)
	b.screenshot("access")

	billing := newTab(t, c.client.URL())
	billing.tolerate("status of 401")
	billing.do(chromedp.Navigate(c.client.URL()))
	billing.signIn(secret)
	billing.visit("/processes")
	billing.click("[aria-label='Start payment']")
	billing.click("dialog [type=submit]")
	billing.see(".facts div", "Started by", "billing")

	b.click("[aria-label='Remove finance']")
	b.click("dialog [type=submit]")
	b.see("dialog .notice", "billing", "revoke it first")
	b.click("dialog button", "Close")
	b.click("[aria-label='Revoke billing']")
	b.click("dialog [type=submit]")
	billing.see(".sign-in .notice", "revoked")
	b.gone(".tokens tr", "billing")
	b.click("[aria-label='Remove finance']")
	b.click("dialog [type=submit]")
	b.gone(".roles tr", "finance")
}
