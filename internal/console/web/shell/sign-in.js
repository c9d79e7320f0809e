// Signing in, by the link of `osiris ui` or with a token. Either is exchanged for a session.

import { ApiError, explain, request } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { current, href } from '../lib/router.js';
import { beginSession } from '../lib/session.js';
import { button, command } from '../ui/button.js';
import { field, notice } from '../ui/layout.js';
import { toasts } from '../ui/toast.js';

/** @param {string} code */
async function redeem(code) {
  const session = await request('POST', '/v1/session', { body: { code }, token: '' });
  beginSession(session.token, await request('GET', '/v1/session', { token: session.token }));
}

/**
 * Signs in with the code in the address, and takes it out of the history.
 * @returns {Promise<string | undefined>} why that failed
 */
export async function redeemLink() {
  const { code } = current().query;
  history.replaceState(null, '', href('/'));
  return code ? redeem(code).then(() => undefined, explain) : undefined;
}

/** @param {string} [reason] */
export function signInPage(reason) {
  const message = h('div', { class: 'slot' }, reason && notice('warn', reason));
  const token = h('input', { type: 'password', name: 'token', required: true, autocomplete: 'off', class: 'mono' });

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      // A header takes only ASCII, and a token that is copied from JSON may bring its quotes.
      const { code } = await request('POST', '/v1/session/codes', { token: token.value.replace(/[^ -~]|"/g, '').trim() });
      await redeem(code);
    } catch (error) {
      const wrong = error instanceof ApiError && error.code === 'unauthorized';
      patch(message, notice('bad', wrong ? 'That token is wrong, has expired or was revoked.' : explain(error)));
      token.select();
    }
  }

  document.title = 'Sign in · Osiris';
  return h('main', { class: 'sign-in' },
    h('div', { class: 'card padded stack' },
      h('img', { src: 'logo.svg', alt: '' }),
      h('h1', {}, 'Sign in to Osiris'),
      message,
      h('p', {}, 'Run this where the peer runs. It opens the console signed in, or prints a link that does.'),
      command('osiris ui'),
      h('div', { class: 'or' }, 'or'),
      h('form', { class: 'stack', onsubmit },
        field('A token', token, ['Your own, or the one in ', h('code', {}, 'api.json'), ' in the peer’s data folder. The browser does not keep it.']),
        button('Sign in', { type: 'submit', kind: 'primary' }))),
    toasts);
}
