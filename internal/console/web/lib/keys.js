// Keyboard shortcuts.

/**
 * @typedef {object} Shortcut
 * @property {string} key a KeyboardEvent's key; two of them, as in "g i"; or "Mod+Enter", with Ctrl or ⌘, which alone works while typing
 * @property {string} help
 * @property {string} group
 * @property {() => void} action
 */

/** @type {Set<Shortcut>} */
export const shortcuts = new Set();

/** How long the first key of two waits for the second, in ms. */
const patience = 1500;

/**
 * @param {Shortcut} shortcut
 * @param {AbortSignal} until
 */
export function bindKey(shortcut, until) {
  if (until.aborted) return;
  shortcuts.add(shortcut);
  until.addEventListener('abort', () => shortcuts.delete(shortcut));
}

export function listenForKeys() {
  let last = { key: '', at: 0 };
  addEventListener('keydown', (event) => {
    if (event.defaultPrevented || event.altKey || event.isComposing || document.querySelector('dialog[open]')) return;
    const modified = event.ctrlKey || event.metaKey;
    const { target } = event;
    if (!modified && target instanceof HTMLElement && target.matches('input:not([type=checkbox]), textarea, select')) {
      if (event.key === 'Escape') target.blur();
      return;
    }
    const key = modified ? `Mod+${event.key}` : event.key;
    const bound = (/** @type {string} */ keys) => [...shortcuts].findLast((shortcut) => shortcut.key === keys);
    const found = (event.timeStamp - last.at < patience && bound(`${last.key} ${key}`)) || bound(key);
    last = { key: found ? '' : key, at: event.timeStamp };
    if (found) {
      event.preventDefault();
      found.action();
    }
  });
}
