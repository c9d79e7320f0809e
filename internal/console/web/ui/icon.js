import { svg } from '../lib/dom.js';

/**
 * @param {number} x
 * @param {number} y
 * @param {number} r
 */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const ring = circle(8, 8, 6);

/** Strokes on a grid of 16 by 16. */
const paths = {
  alert: 'M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1',
  bolt: 'M9 1.8 3.2 9h4.3L7 14.2 12.8 7H8.5z',
  book: 'M8 4.2C6.5 3 4.3 2.7 2 3v9.5c2.3-.3 4.5 0 6 1.2 1.5-1.2 3.7-1.5 6-1.2V3c-2.3-.3-4.5 0-6 1.2zM8 4.2v9.5',
  box: 'M8 1.8 13.5 4.8v6.4L8 14.2l-5.5-3V4.8zM2.5 4.8 8 7.8l5.5-3M8 7.8v6.4',
  calendar: 'M2.5 3.5h11v10h-11zM2.5 6.8h11M5.5 2v2.5M10.5 2v2.5',
  check: 'M3.2 8.5l3.2 3.2 6.4-7.2',
  clock: `${ring}M8 4.8V8l2.2 1.4`,
  close: 'M4 4l8 8M12 4l-8 8',
  cluster: `${circle(8, 3.5, 1.8)}${circle(3.3, 12, 1.8)}${circle(12.7, 12, 1.8)}M7 5.2l-2.8 5.1M9 5.2l2.8 5.1M5.2 12h5.6`,
  code: 'M5 4.5 1.7 8 5 11.5M11 4.5 14.3 8 11 11.5M9.2 3l-2.4 10',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3.2v-.7h-8v8h.7',
  database: 'M3 4a5 2 0 1 0 10 0A5 2 0 1 0 3 4v8a5 2 0 0 0 10 0V4M3 8a5 2 0 0 0 10 0',
  download: 'M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10',
  exit: 'M6.5 2.5H3v11h3.5M6.5 8h7M10.8 5.2 13.6 8l-2.8 2.8',
  flow: 'M2 2.5h5v4H2zM9 9.5h5v4H9zM4.5 6.5v5H9',
  info: `${ring}M8 7.5V11M8 5.1v.1`,
  key: `${circle(5, 11, 2.8)}M7 9l6.3-6.3M11.2 4.8l2 2M9.2 6.8l1.5 1.5`,
  keyboard: 'M1.5 4h13v8h-13zM4.3 6.7h.1M6.8 6.7h.1M9.2 6.7h.1M11.7 6.7h.1M5.5 9.5h5',
  left: 'M10 3.5 5.5 8l4.5 4.5',
  list: 'M6 4h7.5M6 8h7.5M6 12h7.5M2.6 4h.4M2.6 8h.4M2.6 12h.4',
  lock: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
  minus: 'M3.5 8h9',
  moon: 'M13.5 9.6A5.8 5.8 0 1 1 6.4 2.5a5 5 0 0 0 7.1 7.1z',
  play: 'M4.5 2.8v10.4L13 8z',
  plus: 'M3.5 8h9M8 3.5v9',
  pulse: 'M1.5 8h3l2-5 3 10 2-5h3',
  retry: 'M13.2 9A5.3 5.3 0 1 1 12 4.5L13.3 6M13.5 2.7v3.5H10',
  right: 'M6 3.5 10.5 8 6 12.5',
  search: `${circle(7, 7, 4.5)}M10.4 10.4 14 14`,
  send: 'M14 2 2 6.8l4.8 2.4L9.2 14zM14 2 6.8 9.2',
  stop: `${ring}M3.8 3.8l8.4 8.4`,
  sun: `${circle(8, 8, 2.7)}M8 1.5v1.2M8 13.3v1.2M1.5 8h1.2M13.3 8h1.2M3.4 3.4l.8.8M11.8 11.8l.8.8M3.4 12.6l.8-.8M11.8 4.2l.8-.8`,
  table: 'M2 3h12v10H2zM2 6.3h12M2 9.7h12M6.2 6.3V13',
  undo: 'M5.5 3 2.5 6l3 3M2.5 6h7.3a3.5 3.5 0 0 1 0 7H7',
  user: `${circle(8, 5.2, 2.7)}M2.8 14a5.2 4 0 0 1 10.4 0`,
  upload: 'M8 10.7v-8M4.8 5.7 8 2.5l3.2 3.2M3 13.5h10',
};

/** @typedef {keyof typeof paths} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg('svg', { class: 'icon', viewBox: '0 0 16 16', 'aria-hidden': 'true' }, svg('path', { d: paths[name] }));
}
