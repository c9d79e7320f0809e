import { h } from '../lib/dom.js';
import { clip, duration } from '../lib/format.js';

const full = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });

/** @param {string} when in RFC 3339 */
export function fullTime(when) {
  return full.format(new Date(when));
}

/** @param {string} when */
function relative(when) {
  const age = Date.now() - Date.parse(when);
  if (Math.abs(age) < 2000) return 'just now';
  return age > 0 ? `${duration(age, true)} ago` : `in ${duration(-age, true)}`;
}

/**
 * How long ago something was, kept up to date, with the full time as its tooltip.
 * @param {string | undefined} when in RFC 3339
 */
export function time(when) {
  return when && h('time', { datetime: when, title: fullTime(when) }, relative(when));
}

/**
 * What an instance waits for, with its times made readable and without the advice for the command line.
 * @param {string} reason
 */
export function waitingFor(reason) {
  return clip(reason.replace(/; `osiris retry \w+` tries .*$|^stuck: /gs, ''), 2000)
    .replace(/\b(until|at) (\d{4}-\d\d-\d\dT[\d:]{8}Z)/g, (all, word, when) => (Date.parse(when) ? `${word} ${fullTime(when)}` : all));
}

setInterval(() => {
  if (document.hidden) return;
  for (const { firstChild: text, dateTime } of document.querySelectorAll('time')) {
    const words = relative(dateTime);
    if (text && text.nodeValue !== words) text.nodeValue = words;
  }
}, 5000);
