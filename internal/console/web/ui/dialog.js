import { explain } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { button } from './button.js';
import { notice } from './layout.js';

/**
 * Opens a dialog. If `submit` throws, the dialog stays, with what was typed, and shows why.
 * @param {object} options
 * @param {string} options.title
 * @param {string} [options.action] the label of the button that submits
 * @param {() => unknown} [options.submit]
 * @param {boolean} [options.danger]
 * @param {boolean} [options.wide]
 * @param {import('../lib/dom.js').Children} children
 */
export function dialog({ title, action, submit, danger, wide }, ...children) {
  const failure = h('div', { class: 'slot' });
  const confirm = action && button(action, { type: 'submit', kind: danger ? 'danger' : 'primary' });
  const form = h('form', { onsubmit, onkeydown },
    h('h2', { id: 'dialog-title' }, title),
    h('div', { class: 'dialog-body stack' }, children, failure),
    h('footer', { class: 'actions' }, button('Close', { onclick: () => element.close() }), confirm));
  const closed = new AbortController();
  const element = h('dialog', {
    class: wide && 'wide',
    'aria-labelledby': 'dialog-title',
    onclose() {
      closed.abort();
      element.remove();
    },
  }, form);

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = 'true';
    try {
      await submit?.();
      element.close();
    } catch (error) {
      patch(failure, notice('bad', explain(error)));
      failure.scrollIntoView({ block: 'nearest' });
    }
    form.ariaBusy = null;
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  }

  addEventListener('hashchange', () => element.close(), { signal: closed.signal });
  document.body.append(element);
  element.showModal();
  return element;
}
