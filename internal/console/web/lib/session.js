// The session's token. It is in web storage, which only this origin can read, and in no cookie, which
// the browser would add to other sites' requests.

const storageKey = 'osiris.session';
const bearerKey = 'osiris.bearer';

/** @typedef {{name: string, roles: string[]}} Bearer */

/** @type {(notice?: string) => void} */
let changed = () => {};

export function sessionToken() {
  return localStorage.getItem(storageKey);
}

/**
 * Who is signed in. It only decides what is offered: the peer checks each request itself.
 * @returns {Bearer}
 */
export function bearer() {
  return JSON.parse(localStorage.getItem(bearerKey) ?? '{"name": "", "roles": []}');
}

/** @param {string} role */
export function has(role) {
  const { roles } = bearer();
  return roles.includes(role) || roles.includes('admin');
}

/**
 * Whether the user may start a process, or signal, cancel and retry an instance.
 * @param {{allow?: string[]}} subject
 */
export function mayOperate({ allow }) {
  return has('operator') && (!allow || allow.some(has));
}

/**
 * @param {string} token
 * @param {Bearer} whose
 */
export function beginSession(token, { name, roles }) {
  localStorage.setItem(bearerKey, JSON.stringify({ name, roles }));
  localStorage.setItem(storageKey, token);
  changed();
}

/** @param {string} [notice] why, unless the user asked for it */
export function endSession(notice) {
  localStorage.removeItem(storageKey);
  localStorage.removeItem(bearerKey);
  changed(notice);
}

/**
 * Tells of signing in and out, in this tab or another.
 * @param {(notice?: string) => void} listener
 */
export function onSessionChange(listener) {
  changed = listener;
  addEventListener('storage', (event) => {
    const replaced = Boolean(event.oldValue && event.newValue);
    if (event.key === (replaced ? bearerKey : storageKey)) listener(); // a new session of the same user changes nothing
  });
}
