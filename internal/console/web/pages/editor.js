// Writing processes: a palette, the text with its problems, and the graph.

import { loadDraft, saveDraft } from '../editor/draft.js';
import { download, newDraft, openDialog, readFile, readVersion } from '../editor/files.js';
import { insertion } from '../editor/insert.js';
import { liveGraph } from '../editor/live-graph.js';
import { palette } from '../editor/palette.js';
import { problemList, verdict } from '../editor/problems.js';
import { codeBox } from '../hcl/code-box.js';
import { editBetween } from '../hcl/indent.js';
import { blocksAt, descendants, flowTypes, outline } from '../hcl/outline.js';
import { ApiError, explain, get, post } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip } from '../lib/format.js';
import { has } from '../lib/session.js';
import { startForm } from '../process/start-form.js';
import { button } from '../ui/button.js';
import { dialog } from '../ui/dialog.js';
import { notice, pageHeader } from '../ui/layout.js';
import { processLink } from '../ui/links.js';
import { toast } from '../ui/toast.js';

/** @typedef {import('../editor/draft.js').Draft} Draft */
/** @typedef {import('../graph/shapes.js').Validation} Validation */

/** How long the typing must pause before the text is checked, and how soon a failed check is repeated, in ms. */
const pause = 200;
const retry = 3000;

/** @param {import('../lib/router.js').Page} page */
export default function editorPage(page) {
  let draft = loadDraft() ?? newDraft();
  /** @type {import('../lib/shapes.js').Process[]} */
  let deployed = [];
  /** @type {import('../hcl/outline.js').Item[] | undefined} of the present text, once something has needed it */
  let items;
  /** @type {import('../hcl/code-box.js').Mark[]} one for each problem */
  let marks = [];
  let timer = 0;
  let asking = new AbortController();

  const code = codeBox({ label: 'The HCL text. Escape, then Tab, leaves it.', text: draft.text, onChange, onCursor: followCursor });
  const graph = liveGraph(goToBlock);
  const offers = palette((snippet) => code.edit(insertion(code.text(), code.cursor(), snippet)));
  const [about, status] = [h('span'), h('span', { role: 'status' })];
  const [problems, storage, outcome] = ['problems', 'storage', 'outcome'].map((name) => h('div', { class: [name, 'slot'] }));
  const picker = h('input', { type: 'file', accept: '.hcl', hidden: true, onchange: pick });

  function onChange() {
    items = undefined;
    keep({ ...draft, text: code.text(), edited: true });
    patch(outcome);
    checkIn(pause + draft.text.length / 1000); // the peer works through a long text even if the question is dropped
  }

  /**
   * @param {Draft} next
   * @param {boolean} [insist]
   */
  function keep(next, insist) {
    draft = next;
    const hindrance = saveDraft(draft, insist);
    patch(about, h('code', {}, clip(draft.name, 80)), draft.edited && (hindrance ? ' · not kept' : ' · draft kept in this browser'));
    patch(storage,
      hindrance === 'refused' && notice('warn', 'The browser will not keep this draft, which may be too large for it. Download it before you close the tab.'),
      hindrance === 'conflict' && notice('warn', h('div', { class: 'actions' }, 'Another tab has changed the draft, and the browser keeps only one.',
        button('Keep this one', { onclick: () => keep(draft, true) }), button('Take the other', { onclick: () => show(loadDraft(true) ?? draft) }))));
  }

  /** @param {Draft} next */
  function show(next) {
    items = undefined;
    graph.clear();
    code.load(next.text);
    for (const element of [problems, status, outcome]) patch(element);
    keep(next);
    checkIn(0);
  }

  /**
   * Shows another text, after asking if that would lose work.
   * @param {Draft} next
   */
  function replace(next) {
    if (page.signal.aborted || (next.text === draft.text && draft.edited)) return;
    if (!draft.edited) return show(next);
    dialog({ title: `Replace the draft with ${next.name}?`, action: 'Replace', danger: true, submit: () => show(next) },
      h('p', {}, 'The editor holds changes to ', h('code', {}, draft.name), ' that are nowhere else.'),
      h('div', {}, button('Download it first', { icon: 'download', onclick: save })));
  }

  /** @param {number} delay */
  function checkIn(delay) {
    clearTimeout(timer);
    asking.abort();
    timer = setTimeout(() => void check().catch((error) => {
      if (error.name === 'AbortError') return;
      if (!(error instanceof ApiError)) throw error;
      patch(status, h('span', { class: 'toned tone-warn' }, `Not checked. ${explain(error)}`));
      if (error.code !== 'too_large') checkIn(retry);
    }), delay);
  }

  /** Has the peer check the text, and shows the answer. It is aborted if the text changes meanwhile. */
  async function check() {
    clearTimeout(timer);
    asking.abort();
    asking = new AbortController();
    /** @type {Validation} */
    const validation = await post('/v1/validate', { file: file() }, {}, AbortSignal.any([asking.signal, page.signal]));
    marks = validation.problems.map(({ severity, range }) => ({ severity, from: code.lines.offsetOf(range.start), to: code.lines.offsetOf(range.end) }));
    code.mark(marks);
    patch(status, verdict(validation));
    patch(problems, problemList(validation, goToProblem));
    graph.update(validation);
    followCursor();
    return validation;
  }

  const file = () => ({ name: draft.name, text: code.text() });

  /** @param {number} index */
  function goToProblem(index) {
    code.focus();
    code.place(marks[index].from, marks[index].to);
  }

  function followCursor() {
    const [process, ...inner] = blocksAt(items ??= outline(code.text()), code.cursor());
    const block = process?.type === 'process' ? inner.findLast(({ type }) => flowTypes.has(type)) : undefined;
    graph.show(process?.type === 'process' ? process.name : undefined, block?.name ?? null);
    code.highlight(block ? { from: block.start, to: block.end } : null);
  }

  /**
   * @param {string} processName
   * @param {string | null} blockName
   */
  function goToBlock(processName, blockName) {
    const process = (items ??= outline(code.text())).find(({ type, name }) => type === 'process' && name === processName);
    const found = process && blockName ? descendants(process).find(({ type, name }) => flowTypes.has(type) && name === blockName) : process;
    if (!found) return;
    code.focus();
    code.place(found.start, found.start);
  }

  /** Returns the check of a text that has processes and no errors, and otherwise says why not. */
  async function checkSound() {
    const validation = await check();
    const error = validation.problems.findIndex(({ severity }) => severity === 'error');
    if (error >= 0) goToProblem(error);
    if (!validation.valid || !validation.processes.length) throw new Error(validation.valid ? 'The text has no process block.' : 'Mend the errors first.');
    return validation;
  }

  async function format() {
    const { formatted, valid } = await check();
    if (formatted === undefined && !valid) throw new Error('The text can be formatted once its syntax is right.');
    const line = code.lines.indexAt(code.cursor());
    code.edit(editBetween(code.text(), formatted ?? ''));
    const end = code.lines.offsetOf({ line: line + 1, column: Infinity });
    code.place(end, end);
  }

  async function run() {
    const { processes } = await checkSound();
    const process = processes.find(({ name }) => name === graph.shown()) ?? processes[0];
    startForm(process, { name: draft.name, text: '\n'.repeat(process.line - 1) + process.source }); // so that errors name the lines as they are here
  }

  async function deploy() {
    const { processes, problems: warnings } = await checkSound();
    const sent = file();
    /** @type {{processes: import('../lib/shapes.js').Process[]}} */
    const now = await get('/v1/processes');
    const fate = (/** @type {{name: string, hash: string}} */ { name, hash }) => {
      const old = now.processes.find((process) => process.name === name);
      return !old ? ' is new.' : old.hash === hash ? ` stays at v${old.version}: only its comments or layout can differ, and those are not taken.` : ` replaces v${old.version}.`;
    };
    const whole = sent.text.replace(/\s/g, '') === processes.map(({ source }) => source).join('').replace(/\s/g, '');
    dialog({ title: 'Deploy to the cluster?', action: 'Deploy', submit: () => send(sent, whole) },
      h('div', {}, processes.map((process) => h('p', {}, h('strong', {}, process.name), fate(process)))),
      h('p', { class: 'muted' }, 'Instances under way keep their version.', !whole && ' Only process blocks are deployed; the others go to a peer by osiris register.'),
      warnings.length > 0 && notice('warn', warnings.slice(0, 5).map(({ detail }) => detail).join('\n')));
  }

  /**
   * @param {{name: string, text: string}} sent
   * @param {boolean} whole whether it is nothing but processes
   */
  async function send(sent, whole) {
    /** @type {{processes: {name: string, version: number, changed: boolean}[]}} */
    const { processes } = await post('/v1/processes', { files: [sent] });
    if (whole && processes.every(({ changed }) => changed) && sent.text === draft.text) keep({ ...draft, edited: false });
    patch(outcome, notice('good', processes.map(({ name, version, changed }) => [changed ? 'Deployed ' : 'Unchanged: ', processLink(name), ` v${version}. `])));
    refreshOffers();
  }

  function save() {
    download(draft);
    keep({ ...draft, edited: false });
  }

  function pick() {
    const [chosen] = picker.files ?? [];
    picker.value = '';
    if (chosen) reporting(async () => replace(await readFile(chosen)))();
  }

  const refreshOffers = page.poll(async (signal) => {
    const [{ services }, { processes }] = await Promise.all([get('/v1/services', {}, signal), get('/v1/processes', {}, signal)]);
    offers.update(services, deployed = processes);
  }, 10_000);

  const { process: asked, version, new: blank } = page.query;
  page.setQuery({ process: '', version: '', new: '' }); // or a reload would open it again
  keep(draft);
  checkIn(0);
  if (asked || blank) reporting(async () => replace(asked ? await readVersion(asked, version) : newDraft()))();
  if (has('operator')) page.key('Mod+Enter', 'Run', reporting(run));
  page.key('Mod+s', 'Download', save);
  page.key('Mod+i', 'Format', reporting(format));
  return [
    pageHeader({ title: 'Editor', about },
      button('New', { icon: 'plus', kind: 'quiet', onclick: () => replace(newDraft()) }),
      button('Open', { icon: 'upload', kind: 'quiet', onclick: () => openDialog(deployed, () => picker.click(), replace) }),
      button('Download', { icon: 'download', kind: 'quiet', onclick: save }),
      button('Format', { icon: 'list', kind: 'quiet', onclick: reporting(format) }),
      has('operator') && button('Run', { icon: 'play', onclick: reporting(run) }),
      has('admin') && button('Deploy', { icon: 'send', kind: 'primary', onclick: reporting(deploy) }),
      picker),
    storage,
    outcome,
    h('div', { class: 'card editor' },
      offers.element,
      h('section', { class: 'editor-text' }, code.element,
        h('footer', {}, status, h('span', { class: 'muted keys' }, h('kbd', {}, 'Esc'), h('kbd', {}, 'Tab'), ' leaves the text')), problems),
      graph.element),
  ];
}

/**
 * Makes an action that says why it failed.
 * @param {() => Promise<void>} action
 */
function reporting(action) {
  return () => void action().catch((error) => error.name === 'AbortError' || toast(explain(error), 'bad'));
}
