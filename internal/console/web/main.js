// Shows the sign-in page or the console, as the session comes and goes.

import { h } from './lib/dom.js';
import { keepsDigits } from './lib/json.js';
import { listenForKeys } from './lib/keys.js';
import { current, router } from './lib/router.js';
import { has, onSessionChange, sessionToken } from './lib/session.js';
import { routes } from './pages.js';
import { frame } from './shell/frame.js';
import { redeemLink, signInPage } from './shell/sign-in.js';
import { applyTheme } from './shell/theme.js';
import { empty } from './ui/empty.js';

let shown = new AbortController();

/** @param {string} [notice] why the user has to sign in */
function show(notice) {
  shown.abort();
  shown = new AbortController();
  if (!sessionToken()) {
    document.body.replaceChildren(signInPage(notice));
    return;
  }
  const shell = frame(routes.filter(({ needs }) => !needs || has(needs)), shown.signal);
  document.body.replaceChildren(shell.element);
  router(routes, shell, shown.signal);
}

const followsLink = () => current().path === '/sign-in';

applyTheme();
if (keepsDigits) {
  listenForKeys();
  show(followsLink() ? await redeemLink() : undefined);
  onSessionChange(show);
  // A link that is pasted into an open tab changes only the fragment.
  addEventListener('hashchange', () => followsLink() && void redeemLink().then(show));
} else {
  document.body.append(empty({ icon: 'alert', title: 'This browser is too old' },
    h('p', {}, 'It would round the large numbers in your data. Use a current Chrome, Edge, Firefox or Safari.')));
}
