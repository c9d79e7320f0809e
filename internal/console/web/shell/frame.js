// What is around every page: the side bar, the shortcuts, and the word that the peer is out of reach.

import { explain, request } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { bindKey, shortcuts } from '../lib/keys.js';
import { go, href } from '../lib/router.js';
import { bearer, endSession } from '../lib/session.js';
import { button } from '../ui/button.js';
import { dialog } from '../ui/dialog.js';
import { empty } from '../ui/empty.js';
import { icon } from '../ui/icon.js';
import { notice } from '../ui/layout.js';
import { moveInRows } from '../ui/table.js';
import { toasts } from '../ui/toast.js';
import { toggleTheme } from './theme.js';

/** @typedef {import('../lib/router.js').Route} Route */

/**
 * @param {Route[]} routes
 * @param {AbortSignal} until
 * @returns {import('../lib/router.js').Outlet & {element: HTMLElement}}
 */
export function frame(routes, until) {
  const { name, roles } = bearer();
  const menu = h('nav', { 'aria-label': 'Pages' });
  const warning = h('div', { class: 'warning slot' });
  const main = h('main', { tabindex: -1 });
  const element = h('div', { class: 'frame' },
    h('aside', { class: 'side' },
      h('a', { class: 'brand', href: href('/') }, h('img', { src: 'logo.svg', alt: '' }), h('span', {}, 'Osiris')),
      menu,
      h('footer', {},
        h('span', { class: 'bearer', title: `Signed in as ${name}, with the roles ${roles.join(', ')}` }, icon('user'), h('span', {}, name)),
        h('span', { class: 'host', title: 'The peer that serves this console' }, location.host),
        button('', { icon: 'moon', kind: 'quiet', title: 'Switch between light and dark', onclick: toggleTheme }),
        button('', { icon: 'keyboard', kind: 'quiet', title: 'Keyboard shortcuts', onclick: showShortcuts }),
        button('', { icon: 'exit', kind: 'quiet', title: 'Sign out', onclick: signOut }))),
    h('div', { class: 'content' }, warning, main),
    toasts);
  bindShortcuts(routes, until);

  /** @type {import('../lib/router.js').Outlet['show']} */
  function show(path, content) {
    patch(menu, routes.map((route) => route.menu && h('a', {
      href: href(route.path),
      title: route.menu,
      'aria-current': `${path}/`.startsWith(`${route.path}/`) && 'page',
    }, route.icon && icon(route.icon), h('span', {}, route.menu))));
    main.ariaBusy = null;
    main.replaceChildren();
    patch(main, content);
    scrollTo(0, 0);
    (/** @type {HTMLElement | null} */ (main.querySelector('[autofocus]')) ?? main).focus({ preventScroll: true });
  }

  return {
    element,
    show,
    leave() {
      main.ariaBusy = 'true';
    },
    fail(path, error) {
      const missing = error.code === 'not_found';
      show(path, empty({ icon: missing ? 'search' : 'alert', title: missing ? 'Not found' : 'This page cannot be shown' },
        h('p', {}, explain(error)),
        missing || error.code === 'denied' ? button('Go to the first page', { href: href('/') }) : button('Try again', { onclick: () => location.reload() })));
    },
    warn(error) {
      const unreachable = error?.code === 'unreachable';
      element.classList.toggle('stale', unreachable);
      element.classList.toggle('failing', error !== undefined);
      patch(warning, error && notice(unreachable ? 'bad' : 'warn', explain(error),
        unreachable && ' What you see may be out of date. The console keeps trying; any other peer serves it too.'));
    },
  };
}

async function signOut() {
  await request('DELETE', '/v1/session').catch(() => {}); // a peer that has stopped has forgotten it
  endSession();
}

/**
 * @param {Route[]} routes
 * @param {AbortSignal} until
 */
function bindShortcuts(routes, until) {
  for (const { key, menu, path } of routes) {
    if (key && menu) bindKey({ key: `g ${key}`, help: menu, group: 'Go to', action: () => go(path) }, until);
  }
  /** @type {[string, string, () => void][]} */
  const everywhere = [
    ['/', 'Search', search],
    ['j', 'Next row; Enter opens it', () => moveInRows(1)],
    ['k', 'Previous row', () => moveInRows(-1)],
    ['t', 'Light or dark', toggleTheme],
    ['?', 'These shortcuts', showShortcuts],
  ];
  for (const [key, help, action] of everywhere) bindKey({ key, help, action, group: 'Everywhere' }, until);
}

function search() {
  /** @type {HTMLInputElement | null} */
  const box = document.querySelector('main input[type=search]');
  if (!box) go('/instances', { focus: 'search' });
  box?.focus();
  box?.select();
}

function showShortcuts() {
  const modifier = /Mac|iP/.test(navigator.userAgent) ? '⌘' : 'Ctrl';
  dialog({ title: 'Keyboard shortcuts', wide: true }, h('div', { class: 'shortcuts' },
    [...Map.groupBy(shortcuts, ({ group }) => group)].map(([group, members]) => h('section', {},
      h('h3', {}, group),
      members.map(({ key, help }) => h('p', {},
        h('span', {}, help),
        key.replace('Mod+', `${modifier} `).split(' ').map((part) => h('kbd', {}, part))))))));
}
