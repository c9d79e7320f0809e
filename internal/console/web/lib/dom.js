// Builds and updates the page. A string only ever becomes text, never markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Children} Child */
/** @typedef {Child[]} Children */

/**
 * Attributes by their HTML names. `true` sets an empty one, and `false`, null and undefined set none. Also:
 * - `onclick`, `oninput` and so on take a function;
 * - `class` may be an array, whose false entries are dropped;
 * - `style` is an object of CSS properties, since the security policy refuses the attribute;
 * - `key` tells `patch` which element of a list this is;
 * - `stable` has `patch` leave the element alone while that value is the same, and replace it otherwise.
 * @typedef {Record<string, unknown>} Attributes
 */

/** @typedef {{key?: unknown, stable?: unknown, handlers: Record<string, EventListener>}} Extras */

/** @type {WeakMap<EventTarget, Extras>} */
const extras = new WeakMap();

/**
 * Makes an HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * Makes an SVG element.
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Children} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Children} children
 */
function fill(element, { key, stable, style, ...attributes }, children) {
  /** @type {Extras} */
  const extra = { key, stable, handlers: {} };
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    if (name.startsWith('on')) {
      extra.handlers[name.slice(2)] = /** @type {EventListener} */ (value);
    } else if (Array.isArray(value)) {
      element.setAttribute(name, value.filter(Boolean).join(' '));
    } else {
      element.setAttribute(name, value === true ? '' : String(value));
    }
  }
  for (const [name, value] of Object.entries(style ?? {})) element.style.setProperty(name, String(value));
  adopt(element, extra);
  for (const node of nodes(children)) element.append(node);
  return element;
}

/**
 * @param {Element} element
 * @param {Extras} extra
 */
function adopt(element, extra) {
  extras.set(element, extra);
  for (const type of Object.keys(extra.handlers)) element.addEventListener(type, dispatch);
}

/** @param {Event} event */
function dispatch(event) {
  if (event.currentTarget) extras.get(event.currentTarget)?.handlers[event.type]?.(event);
}

/**
 * @param {Children} children
 * @returns {Node[]}
 */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child === false || child === null || child === undefined || child === '') return [];
    return child instanceof Node ? child : document.createTextNode(String(child));
  });
}

/**
 * Makes the content of `parent` look like `children`, which must be newly made, by changing only what
 * differs. So focus, selection, scrolling, typed text and open <details> survive a refresh. A new
 * element may be dropped in favour of the old one: handlers use `event.currentTarget`, and a component
 * that keeps its own elements is `stable`, or lives outside of what is patched.
 * @param {Element} parent
 * @param {Children} children
 */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  /** @type {Map<unknown, ChildNode[]>} */
  const spare = new Map();
  for (const old of [...parent.childNodes].reverse()) {
    const alike = spare.get(identity(old));
    if (alike) alike.push(old);
    else spare.set(identity(old), [old]);
  }
  const result = wanted.map((node) => {
    const old = spare.get(identity(node))?.pop();
    return old && update(old, node) ? old : node;
  });
  const kept = new Set(result);
  for (const old of [...parent.childNodes]) if (!kept.has(old)) old.remove();
  let next = parent.firstChild;
  for (const node of result) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node */
function identity(node) {
  return extras.get(node)?.key ?? node.nodeName;
}

/**
 * Makes `old` like `node`, or returns false if it has to be replaced.
 * @param {Node} old
 * @param {Node} node
 */
function update(old, node) {
  if (old.nodeName !== node.nodeName) return false;
  if (!(old instanceof HTMLElement || old instanceof SVGElement) || !(node instanceof Element)) {
    if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return true;
  }
  const extra = extras.get(node) ?? { handlers: {} };
  if (extra.stable !== extras.get(old)?.stable) return false;
  if (extra.stable !== undefined) return true;
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (name === 'open' || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  if (old instanceof HTMLInputElement) old.checked = node.hasAttribute('checked');
  adopt(old, extra);
  patch(old, [...node.childNodes]);
  return true;
}
