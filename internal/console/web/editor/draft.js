// The text in the editor, which the browser keeps across reloads. All tabs share the one place for
// it, so a tab does not write over work that it has not seen.

/**
 * @typedef {object} Draft
 * @property {string} name of its file
 * @property {string} text
 * @property {boolean} [crlf] how the file's lines ended
 * @property {boolean} [edited] it holds something that is nowhere else
 */

/** @typedef {'conflict' | 'refused' | undefined} Hindrance */

const place = 'osiris.draft';

/** @type {string | null} what was there when this tab last looked */
let seen = null;
/** @type {Draft | undefined} one that could not be stored, and lives only as long as this tab */
let unstored;

addEventListener('beforeunload', (event) => unstored?.edited && event.preventDefault());

function stored() {
  try {
    return localStorage.getItem(place);
  } catch {
    return null;
  }
}

/**
 * @param {string | null} text
 * @returns {Draft | undefined}
 */
function decode(text) {
  try {
    const draft = JSON.parse(text ?? '');
    return typeof draft.text === 'string' && typeof draft.name === 'string' ? draft : undefined;
  } catch {
    return undefined;
  }
}

/** @param {boolean} [theirs] drop what this tab could not store */
export function loadDraft(theirs) {
  if (theirs) unstored = undefined;
  return unstored ?? decode(seen = stored());
}

/**
 * @param {Draft} draft
 * @param {boolean} [insist] even over another tab's work
 * @returns {Hindrance}
 */
export function saveDraft(draft, insist) {
  unstored = draft;
  const [there, encoded] = [stored(), JSON.stringify(draft)];
  if (!insist && there !== seen && there !== encoded && decode(there)?.edited) return 'conflict';
  try {
    localStorage.setItem(place, encoded);
  } catch {
    return 'refused';
  }
  [seen, unstored] = [encoded, undefined];
  return undefined;
}
