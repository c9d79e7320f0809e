// The dialogs that change tokens and roles.

import { path, post, request } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bearer } from '../lib/session.js';
import { copyButton } from '../ui/button.js';
import { dialog } from '../ui/dialog.js';
import { field, notice } from '../ui/layout.js';
import { toast } from '../ui/toast.js';

/** @typedef {{name: string, roles: string[], created: string, created_by: string, expires?: string, expired: boolean}} Token */
/** @typedef {{name: string, includes: string[], builtin: boolean}} Role */

const nameBox = () => h('input', { name: 'name', required: true, autocomplete: 'off', spellcheck: 'false' });

/**
 * @param {string} legend
 * @param {Role[]} roles
 */
function roleChoices(legend, roles) {
  const boxes = roles.map(({ name }) => h('input', { type: 'checkbox', name: 'role', value: name }));
  return {
    element: h('fieldset', { class: 'role-choices' }, h('legend', {}, legend), boxes.map((box) => field(box.value, box))),
    read: () => boxes.filter((box) => box.checked).map((box) => box.value),
  };
}

/**
 * @param {Role[]} roles
 * @param {() => void} done
 */
export function createToken(roles, done) {
  const [name, choices] = [nameBox(), roleChoices('Roles', roles)];
  const ttl = h('input', { name: 'ttl', placeholder: 'such as 12h or 90d', autocomplete: 'off' });
  async function submit() {
    const made = await post('/v1/tokens', { name: name.value.trim(), roles: choices.read() }, { ttl: ttl.value.trim() });
    done();
    dialog({ title: `The token of ${made.name}` },
      h('div', { class: 'secret' }, h('code', {}, made.token), copyButton('the token', () => made.token)),
      notice('warn', 'Copy it now. Only its hash is kept, so it cannot be shown again.'));
  }
  dialog({ title: 'New token', action: 'Create', submit },
    field('Name', name, 'Of the person or the program. Instances show it.'),
    choices.element,
    field('Lasts for', ttl, 'If this is empty, it lasts until it is revoked.'));
}

/**
 * @param {string} name
 * @param {() => void} done
 */
export function revokeToken(name, done) {
  async function submit() {
    await request('DELETE', path`/v1/tokens/${name}`);
    toast(`Revoked ${name}.`);
    done();
  }
  dialog({ title: `Revoke ${name}?`, action: 'Revoke', danger: true, submit },
    h('p', {}, 'Its sessions and open requests end. The instances that it has started go on.'),
    name === bearer().name && notice('warn', 'You are signed in with this token, and will be signed out.'));
}

/**
 * @param {Role[]} roles
 * @param {() => void} done
 */
export function createRole(roles, done) {
  const [name, choices] = [nameBox(), roleChoices('Includes', roles)];
  async function submit() {
    const made = await post('/v1/roles', { name: name.value.trim(), includes: choices.read() });
    toast(`Created ${made.name}.`);
    done();
  }
  dialog({ title: 'New role', action: 'Create', submit },
    field('Name', name, ['What ', h('code', {}, 'allow'), ' on a process or a service calls it.']),
    choices.element,
    h('p', { class: 'hint' }, 'To start instances a token needs operator, by itself or through another role.'));
}

/**
 * @param {string} name
 * @param {() => void} done
 */
export function removeRole(name, done) {
  async function submit() {
    await request('DELETE', path`/v1/roles/${name}`);
    toast(`Removed ${name}.`);
    done();
  }
  dialog({ title: `Remove the role ${name}?`, action: 'Remove', danger: true, submit },
    h('p', {}, 'That takes a role which no token has and no other role includes.'));
}
