import { svg } from '../lib/dom.js';

/** What stands for each kind of block, as strokes on the grid of ui/icon.js. */
const paths = {
  step: 'M8 1.8 13.5 5v6L8 14.2 2.5 11V5zM2.5 5 8 8.1 13.5 5M8 8.1v6',
  child: 'M2 2.5h5v4H2zM9 9.5h5v4H9zM4.5 6.5v5H9',
  start: 'M7 3H3v10h10V9M9.5 2.5h4v4M13.3 2.7 7.5 8.5',
  let: 'M3.5 6h9M3.5 10h9',
  parallel: 'M2.5 3h11M4 3v10M8 3v10M12 3v10M2.5 13h11',
  each: 'M2.5 6.5h7v7h-7zM4.8 4.3h7v7M7 2.2h7v7',
  choose: 'M8 1.8 14.2 8 8 14.2 1.8 8z',
  try: 'M8 1.8l5 1.9v4c0 3-2 5.3-5 6.5-3-1.2-5-3.5-5-6.5v-4z',
  loop: 'M2.5 8V7a3 3 0 0 1 3-3H13M11 2l2 2-2 2M13.5 8v1a3 3 0 0 1-3 3H3M5 14l-2-2 2-2',
  wait: 'M2 3.8h12v8.7H2zM2.3 4.2 8 8.8l5.7-4.6',
  sleep: 'M4 2h8M4 14h8M5 2v2.5L11 11.5V14M11 2v2.5L5 11.5V14',
  fail: 'M5.5 2h5L14 5.5v5L10.5 14h-5L2 10.5v-5zM8 5v3.5M8 10.9v.1',
  gather: 'M2.5 2.5 8 8l5.5-5.5M8 2v12M5.2 11.2 8 14l2.8-2.8',
};

/** @param {{kind: import('./shapes.js').Kind, process?: string}} block */
export function symbol({ kind, process }) {
  const d = paths[kind === 'step' && process ? 'child' : kind] ?? paths.step;
  return svg('svg', { class: 'icon', viewBox: '0 0 16 16', width: 16, height: 16, 'aria-hidden': 'true' }, svg('path', { d }));
}
