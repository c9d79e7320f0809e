import { h } from '../lib/dom.js';
import { icon } from './icon.js';
import { toast } from './toast.js';

/**
 * A button, or a link that looks like one if it has `href`. One with no label needs a `title`.
 * @param {string} label
 * @param {{icon?: import('./icon.js').IconName, kind?: 'primary' | 'danger' | 'quiet'} & import('../lib/dom.js').Attributes} [options]
 */
export function button(label, { icon: name, kind, ...attributes } = {}) {
  return h(attributes.href ? 'a' : 'button', {
    type: !attributes.href && 'button',
    class: ['button', kind, !label && 'square'],
    'aria-label': !label && attributes.title,
    ...attributes,
  }, name && icon(name), label);
}

/**
 * @param {string} what as in "Copy the id"
 * @param {() => string} text
 */
export function copyButton(what, text) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
      toast(`Copied ${what}.`);
    } catch {
      toast('The browser allows no copying here. Select the text instead.', 'bad');
    }
  }
  return button('', { icon: 'copy', kind: 'quiet', title: `Copy ${what}`, onclick: copy });
}

/**
 * A line to type in a terminal.
 * @param {string} line
 */
export function command(line) {
  return h('div', { class: 'command' }, h('code', {}, line), copyButton('the command', () => line));
}
