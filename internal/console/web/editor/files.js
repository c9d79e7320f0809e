// Where a draft comes from and goes to: the user's disk, and the cluster's versions.

import { get, path } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { button } from '../ui/button.js';
import { dialog } from '../ui/dialog.js';
import { field } from '../ui/layout.js';

/** @typedef {import('./draft.js').Draft} Draft */

/** The peer's limit for a file. */
const largest = 4 << 20;

/** @returns {Draft} */
export function newDraft() {
  return {
    name: 'hello.hcl',
    text: `process "hello" {
  input "name" {
    type    = string
    default = "world"
  }

  # Click a service or a block in the palette to add a step.
  let "greeting" { value = "Hello, \${input.name}" }
}
`,
  };
}

/**
 * @param {File} file
 * @returns {Promise<Draft>}
 */
export async function readFile(file) {
  if (file.size > largest) throw new Error(`${file.name} is past the limit of 4 MiB for a file. Split it.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { '255,254': 'utf-16le', '254,255': 'utf-16be' }[bytes.slice(0, 2).join()] ?? 'utf-8';
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return { name: file.name, text: text.replace(/\r\n?/g, '\n'), crlf: text.includes('\r\n') };
  } catch (cause) {
    throw new Error(`${file.name} is not text in ${encoding.toUpperCase()}. Save it as UTF-8.`, { cause });
  }
}

/**
 * @param {string} name
 * @param {string | undefined} version the newest by default
 * @returns {Promise<Draft>}
 */
export async function readVersion(name, version) {
  const number = version || (await get(path`/v1/processes/${name}/versions`)).versions[0].version;
  const { source } = await get(path`/v1/processes/${name}/versions/${number}`);
  return { name: `${name}.hcl`, text: `${source}\n` }; // not its file's name, since that may hold more
}

/** @param {Draft} draft */
export function download({ name, text, crlf }) {
  const href = URL.createObjectURL(new Blob([crlf ? text.replaceAll('\n', '\r\n') : text], { type: 'application/octet-stream' }));
  h('a', { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/**
 * Lets the user choose a file or a deployed version.
 * @param {import('../lib/shapes.js').Process[]} processes
 * @param {() => void} chooseFile
 * @param {(draft: Draft) => void} take
 */
export function openDialog(processes, chooseFile, take) {
  const version = h('select', { name: 'version' });
  const process = h('select', { name: 'process', onchange: listVersions }, processes.map(({ name }) => h('option', {}, name)));

  function listVersions() {
    const newest = processes[process.selectedIndex]?.version ?? 0;
    patch(version, Array.from({ length: newest }, (_, i) => h('option', { key: `${newest} ${i}`, value: newest - i }, `v${newest - i}${i ? '' : ' (current)'}`)));
    version.selectedIndex = 0;
  }

  listVersions();
  const element = dialog({ title: 'Open', action: processes.length ? 'Open' : undefined, submit: async () => take(await readVersion(process.value, version.value)) },
    button('Choose a file on this computer…', {
      icon: 'upload',
      onclick() {
        element.close();
        chooseFile();
      },
    }),
    processes.length > 0 && h('div', { class: 'open-version' }, field('Or a deployed process', process), field('Version', version)));
}
