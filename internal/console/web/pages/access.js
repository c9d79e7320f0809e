// The cluster's tokens and roles, for an admin.

import { createRole, createToken, removeRole, revokeToken } from '../access/dialogs.js';
import { get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { bearer } from '../lib/session.js';
import { badge, tag } from '../ui/badge.js';
import { button, command } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { card, notice, pageHeader } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { time } from '../ui/time.js';

/** @typedef {import('../access/dialogs.js').Token} Token */
/** @typedef {import('../access/dialogs.js').Role} Role */

/** @type {Map<string, string>} */
const builtin = new Map([
  ['viewer', 'Reads'],
  ['operator', 'Starts, signals, cancels and retries'],
  ['admin', 'Does everything'],
]);

/** @param {import('../lib/router.js').Page} page */
export default function accessPage(page) {
  const content = h('div', { class: 'stack' }, loading());
  const refresh = page.poll(async (signal) => {
    /** @type {[{tokens: Token[], partial?: boolean}, {roles: Role[]}]} */
    const [{ tokens, partial }, { roles }] = await Promise.all([get('/v1/tokens', {}, signal), get('/v1/roles', {}, signal)]);
    patch(content,
      partial && notice('warn', 'The backbone did not answer, so this is what this peer holds, and nothing can be changed.'),
      card({ title: 'Tokens', class: 'tokens', aside: button('New token…', { kind: 'primary', icon: 'plus', onclick: () => createToken(roles, refresh) }) },
        tokens.length ? tokenTable(tokens, refresh) : empty({ icon: 'key', title: 'There are no named tokens' },
          h('p', {}, 'Give each person and program its own. It works on every peer, and instances show who started them.'),
          command('osiris token create NAME --role viewer'))),
      card({ title: 'Roles', class: 'roles', aside: button('New role…', { icon: 'plus', onclick: () => createRole(roles, refresh) }) },
        roleTable(roles, tokens, refresh)));
  }, 5000);
  return [pageHeader({ title: 'Access', about: 'Who may do what. Tokens have roles, and processes and services allow them.' }), content];
}

/** @param {string[]} names */
function tags(names) {
  return h('div', { class: 'actions' }, names.map((name) => tag(name)));
}

/**
 * @param {Token[]} tokens
 * @param {() => void} done
 */
function tokenTable(tokens, done) {
  return table({
    rows: tokens,
    key: ({ name }) => name,
    columns: [
      { title: 'Token', class: 'wrapped', cell: ({ name }) => [h('strong', {}, name), name === bearer().name && h('span', { class: 'muted' }, ' (you)')] },
      { title: 'Roles', class: 'wide', cell: ({ roles }) => tags(roles) },
      { title: 'Created', class: 'optional', cell: (token) => [time(token.created), h('span', { class: 'muted' }, ` by ${token.created_by}`)] },
      { title: 'Expires', cell: ({ expired, expires }) => (expired ? badge('down', 'expired') : time(expires) ?? h('span', { class: 'muted' }, 'never')) },
      { title: '', cell: ({ name }) => button('Revoke…', { kind: 'quiet', 'aria-label': `Revoke ${name}`, onclick: () => revokeToken(name, done) }) },
    ],
  });
}

/**
 * @param {Role[]} roles
 * @param {Token[]} tokens
 * @param {() => void} done
 */
function roleTable(roles, tokens, done) {
  return table({
    rows: roles,
    key: ({ name }) => name,
    columns: [
      { title: 'Role', class: 'wrapped', cell: ({ name }) => h('strong', {}, name) },
      { title: 'Includes', class: 'wide', cell: ({ includes }) => tags(includes) },
      { title: 'Built in', class: 'optional', cell: ({ name }) => h('span', { class: 'muted' }, builtin.get(name)) },
      { title: 'Tokens', class: 'numeric', cell: ({ name }) => tokens.filter((token) => !token.expired && token.roles.includes(name)).length },
      { title: '', cell: (role) => !role.builtin && button('Remove…', { kind: 'quiet', 'aria-label': `Remove ${role.name}`, onclick: () => removeRole(role.name, done) }) },
    ],
  });
}
