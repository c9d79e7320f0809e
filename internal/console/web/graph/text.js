// Measures and cuts the texts of a graph, since SVG neither wraps nor clips them.

/** @typedef {keyof typeof faces} Face also the class that styles/graph.css gives the same font */
const faces = { name: ['600 13px', '--font'], code: ['11px', '--mono'], note: ['500 11px', '--font'] };

/** @type {Map<Face, CanvasRenderingContext2D>} */
const pens = new Map();

/**
 * @param {string} text
 * @param {Face} face
 */
export function measure(text, face) {
  let pen = pens.get(face);
  if (!pen) {
    pen = /** @type {CanvasRenderingContext2D} */ (document.createElement('canvas').getContext('2d'));
    pen.font = `${faces[face][0]} ${getComputedStyle(document.documentElement).getPropertyValue(faces[face][1])}`;
    pens.set(face, pen);
  }
  return Math.ceil(pen.measureText(text).width);
}

/**
 * Returns as much of a text as fits a width, without the marks that would turn it round or pile up over its neighbours.
 * @param {string} text
 * @param {Face} face
 * @param {number} width
 */
export function fit(text, face, width) {
  const tame = text.slice(0, 400).replace(/\p{Bidi_Control}/gu, '').replace(/(\p{M}{2})\p{M}+/gu, '$1');
  if (measure(tame, face) <= width) return tame;
  const letters = [...tame];
  const cut = (/** @type {number} */ length) => `${letters.slice(0, length).join('').trimEnd()}…`;
  let [fits, overflows] = [0, letters.length];
  while (overflows - fits > 1) {
    const middle = (fits + overflows) >> 1;
    if (measure(cut(middle), face) <= width) fits = middle;
    else overflows = middle;
  }
  return cut(fits);
}
