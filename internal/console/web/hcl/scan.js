// Splits HCL into tokens, a line at a time. It takes any text, since it runs while that is being
// typed; what is right and wrong is for the peer to say.

/** @typedef {'space' | 'comment' | 'string' | 'template' | 'number' | 'word' | 'mark'} Kind */
/** @typedef {{kind: Kind, text: string, nested: boolean}} Token `nested` in a string's ${…} */

/**
 * What is open at the start of a line, innermost first.
 * @typedef {{open: 'quote' | 'heredoc' | 'comment' | 'template' | 'brace', marker?: string, outer: State} | null} State
 */

const code = new RegExp([
  /(?<space>\s+)/, /(?<comment>(?:#|\/\/).*)/, /(?<number>\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)/, /(?<word>[\p{ID_Start}_][\p{ID_Continue}-]*)/u,
  /<<-?(?<marker>[\p{ID_Start}_][\p{ID_Continue}-]*)$/u, /\/\*|[=!<>]=|=>|./,
].map((pattern) => pattern.source).join('|'), 'suy');
const inQuote = /[^"\\$%]+|\\.?|([$%])\1\{|[$%]\{|./sy;
const inHeredoc = /[^$%]+|([$%])\1\{|[$%]\{|./sy;
const inComment = /.*?\*\/|.+/sy;

/**
 * @param {string} line
 * @param {State} state at its start
 * @returns {{tokens: Token[], state: State}} and the state at the start of the next
 */
export function scanLine(line, state) {
  if (state?.open === 'heredoc' && line.trim() === state.marker) return { tokens: [{ kind: 'string', text: line, nested: true }], state: state.outer };
  /** @type {Token[]} */
  const tokens = [];
  for (let at = 0; at < line.length;) {
    const open = state?.open;
    const pattern = open === 'quote' ? inQuote : open === 'heredoc' ? inHeredoc : open === 'comment' ? inComment : code;
    pattern.lastIndex = at;
    const { 0: text, groups = {} } = /** @type {RegExpExecArray} */ (pattern.exec(line));
    const nested = state !== null;
    /** @type {Kind} */
    let kind;
    [kind, state] = pattern === code ? stepInCode(text, groups, state) : stepInText(text, /** @type {NonNullable<State>} */ (state));
    const last = tokens.at(-1);
    if (last?.kind === 'string' && kind === 'string' && open === 'quote') last.text += text;
    else tokens.push({ kind, text, nested });
    at += text.length;
  }
  return { tokens, state: state?.open === 'quote' ? state.outer : state };
}

/**
 * @param {string} text
 * @param {Record<string, string | undefined>} groups
 * @param {State} outer
 * @returns {[Kind, State]}
 */
function stepInCode(text, groups, outer) {
  for (const kind of /** @type {const} */ (['space', 'comment', 'number', 'word'])) if (groups[kind]) return [kind, outer];
  if (groups.marker) return ['string', { open: 'heredoc', marker: groups.marker, outer }];
  if (text === '"') return ['string', { open: 'quote', outer }];
  if (text === '/*') return ['comment', { open: 'comment', outer }];
  if (outer && text === '{') return ['mark', { open: 'brace', outer }];
  if (outer && text === '}') return [outer.open === 'template' ? 'template' : 'mark', outer.outer];
  return ['mark', outer];
}

/**
 * @param {string} text
 * @param {NonNullable<State>} state
 * @returns {[Kind, State]}
 */
function stepInText(text, state) {
  if (state.open === 'comment') return ['comment', text.endsWith('*/') ? state.outer : state];
  if (text === '${' || text === '%{') return ['template', { open: 'template', outer: state }];
  return ['string', state.open === 'quote' && text === '"' ? state.outer : state];
}
