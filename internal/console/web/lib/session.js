// The session's token. It is in web storage, which only this origin can read, and in no cookie, which
// the browser would add to other sites' requests.

const storageKey = 'osiris.session';

/** @type {(notice?: string) => void} */
let changed = () => {};

export function sessionToken() {
  return localStorage.getItem(storageKey);
}

/** @param {string} token */
export function beginSession(token) {
  localStorage.setItem(storageKey, token);
  changed();
}

/** @param {string} [notice] why, unless the user asked for it */
export function endSession(notice) {
  localStorage.removeItem(storageKey);
  changed(notice);
}

/**
 * Tells of signing in and out, in this tab or another.
 * @param {(notice?: string) => void} listener
 */
export function onSessionChange(listener) {
  changed = listener;
  addEventListener('storage', (event) => {
    if (event.key === storageKey && !(event.oldValue && event.newValue)) listener();
  });
}
