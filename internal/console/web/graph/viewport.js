// Shows a drawing of any size in a box that scrolls, and can be dragged and zoomed. The wheel alone
// scrolls, as anywhere else on the page; with Ctrl, or as a pinch, it zooms.

import { h } from '../lib/dom.js';
import { button } from '../ui/button.js';

const largest = 2;
/** The drawing is at first no smaller than this, even if it then does not fit. */
const legible = 0.7;
const notch = 1.25;
/** A press that moves less than so many pixels is a click. */
const slack = 4;

/** @param {SVGSVGElement} drawing */
export function viewport(drawing) {
  let [width, height, scale] = [1, 1, 1];
  let zoomed = false;
  /** @type {{x: number, y: number, dragging: boolean} | null} */
  let grip = null;

  const pane = h('div', { class: 'graph-pane', tabindex: -1, onwheel, onpointerdown, onpointermove, onpointerup: release, onpointercancel: release }, drawing);
  const tools = h('div', { class: 'graph-tools' },
    button('', { icon: 'minus', kind: 'quiet', title: 'Zoom out (-)', onclick: () => zoom(scale / notch) }),
    button('', { icon: 'plus', kind: 'quiet', title: 'Zoom in (+)', onclick: () => zoom(scale * notch) }),
    button('Fit', { kind: 'quiet', title: 'Show all of it (0)', onclick: () => zoom(fitting()) }));

  const fitting = () => Math.min(1, (pane.offsetWidth - 2) / width, (pane.offsetHeight - 2) / height);

  /** @param {number} to */
  function resize(to) {
    scale = to;
    drawing.style.width = `${width * scale}px`;
    drawing.style.height = `${height * scale}px`;
  }

  function settle() {
    if (zoomed || !pane.offsetWidth) return resize(scale);
    // One that has to scroll anyway may as well be as large as the width allows.
    resize(fitting() >= legible ? fitting() : Math.max(legible, Math.min(1, (pane.offsetWidth - 16) / width)));
    const start = drawing.querySelector('.graph-end')?.getBoundingClientRect();
    if (start) pane.scrollLeft += start.x - pane.getBoundingClientRect().x - pane.clientWidth / 2;
  }

  /**
   * @param {number} to
   * @param {{clientX: number, clientY: number}} [fixed] the point that stays; the middle by default
   */
  function zoom(to, fixed) {
    const [frame, before] = [pane.getBoundingClientRect(), drawing.getBoundingClientRect()];
    const { clientX, clientY } = fixed ?? { clientX: frame.x + frame.width / 2, clientY: frame.y + frame.height / 2 };
    const [x, y] = [(clientX - before.x) / scale, (clientY - before.y) / scale];
    zoomed = true;
    resize(Math.min(largest, Math.max(to, Math.min(fitting(), 0.4))));
    const after = drawing.getBoundingClientRect();
    pane.scrollBy(after.x + x * scale - clientX, after.y + y * scale - clientY);
  }

  /** @param {WheelEvent} event */
  function onwheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(scale * notch ** Math.max(-1, Math.min(1, -event.deltaY / 40)), event);
  }

  /** @param {PointerEvent} event */
  function onpointerdown({ pointerType, button: pressed, clientX, clientY, target, offsetX, offsetY }) {
    const onScrollbar = target === pane && (offsetX >= pane.clientWidth || offsetY >= pane.clientHeight);
    if (pointerType === 'mouse' && pressed === 0 && !onScrollbar) grip = { x: clientX, y: clientY, dragging: false };
  }

  /** @param {PointerEvent} event */
  function onpointermove({ clientX, clientY, pointerId, buttons }) {
    if (!grip || !buttons || (!grip.dragging && Math.hypot(clientX - grip.x, clientY - grip.y) < slack)) return;
    pane.setPointerCapture(pointerId); // which also keeps the click from the node under it
    pane.scrollBy(grip.x - clientX, grip.y - clientY);
    grip = { x: clientX, y: clientY, dragging: true };
  }

  function release() {
    grip = null;
  }

  /** @type {Element | null} a part to reveal once the pane has a size */
  let wanted = null;

  /**
   * Scrolls the pane, and not the page, until a part of the drawing shows.
   * @param {Element | null} part
   */
  function reveal(part) {
    wanted = pane.offsetWidth ? null : part;
    if (!part || wanted) return;
    const [frame, box] = [pane.getBoundingClientRect(), part.getBoundingClientRect()];
    pane.scrollBy(
      box.left < frame.left || box.right > frame.right ? box.x + box.width / 2 - frame.x - frame.width / 2 : 0,
      box.top < frame.top || box.bottom > frame.bottom ? box.y + box.height / 2 - frame.y - frame.height / 2 : 0);
  }

  new ResizeObserver(() => {
    settle();
    reveal(wanted);
  }).observe(pane, { box: 'border-box' });

  return {
    elements: [pane, tools],
    reveal,
    /** @param {{width: number, height: number}} size of the drawing, in its own units */
    setSize(size) {
      if (size.width === width && size.height === height) return;
      ({ width, height } = size);
      drawing.setAttribute('viewBox', `0 0 ${width} ${height}`);
      settle();
    },
    /** @type {Record<string, (() => void) | undefined>} */
    keys: { '+': () => zoom(scale * notch), '=': () => zoom(scale * notch), '-': () => zoom(scale / notch), 0: () => zoom(fitting()) },
  };
}
