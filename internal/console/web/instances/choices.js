// The choices that come with a cancel or a retry, be it of one instance or of many.

import { h } from '../lib/dom.js';
import { jsonInput, readJSON } from '../ui/json.js';
import { field } from '../ui/layout.js';

export function cancelChoices() {
  const force = h('input', { type: 'checkbox', name: 'force' });
  return {
    fields: field('Undo nothing', force, 'Ends at once, and calls no compensation. What the steps did stays done.'),
    read: () => ({ force: force.checked }),
  };
}

export function retryChoices() {
  const output = jsonInput({ name: 'output', placeholder: 'null', rows: 3 });
  const outputField = field('Its output', output, 'JSON that stands in for the call’s result.');
  outputField.hidden = true;
  const skip = h('input', { type: 'checkbox', name: 'skip', onchange: () => (outputField.hidden = !skip.checked) });
  return {
    fields: [field('Skip the call', skip, 'Goes on as if it had succeeded, for when you have done its work by hand.'), outputField],
    read: () => ({ skip: skip.checked, output: skip.checked ? readJSON('The output', output.value) : undefined }),
  };
}
