// Building and updating elements. A text only ever becomes a text node, so no data can become markup.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes `parent` show `children` by changing only what differs, so that focus, selection and scrolling outlive a poll.
 * Old elements stand in for new ones, so listeners belong on `parent`: see `onAction`. An element with a `data-key`
 * stands in only for one with the same. If the focused element goes, `parent` takes the focus.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function show(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  update(parent, nodes(children));
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  if (focused.isConnected) {
    focused.focus({ preventScroll: true });
  } else if (parent instanceof HTMLElement) {
    if (!parent.hasAttribute("tabindex")) parent.tabIndex = -1;
    parent.focus({ preventScroll: true });
  }
}

/**
 * Says something to a screen reader alone.
 * @param {string} words
 */
export function announce(words) {
  document.querySelector("#announcement")?.replaceChildren(words);
}

/**
 * Handles clicks on whatever inside `parent` has the attribute `data-ACTION`, and passes on its value.
 * @param {Element} parent
 * @param {string} action
 * @param {(value: string) => unknown} handle
 */
export function onAction(parent, action, handle) {
  parent.addEventListener("click", ({ target }) => {
    const value = target instanceof Element && target.closest(`[data-${action}]`)?.getAttribute(`data-${action}`);
    if (typeof value === "string" && !(target instanceof Element && target.closest("[aria-disabled=true]")))
      handle(value);
  });
}

/**
 * Whether the operator is about to open a link inside `parent`, which must then not move or change.
 * @param {Element} parent
 */
export const isAimedAt = (parent) => parent.querySelector("a:focus-visible, a:hover") !== null;

/**
 * Handles a form in the page, which never navigates.
 * @param {HTMLFormElement} form
 * @param {() => unknown} handle
 */
export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/**
 * @param {Element} parent
 * @param {Node[]} news
 */
function update(parent, news) {
  const keyOf = (/** @type {Node} */ node) => (node instanceof Element ? node.getAttribute("data-key") : null);
  const olds = [...parent.childNodes];
  const kept = news.map((next) => {
    const place = olds.findIndex((old) => keyOf(old) === keyOf(next));
    return place < 0 ? next : updated(olds.splice(place, 1)[0], next);
  });
  olds.forEach((old) => old.remove());
  kept.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
  });
}

/**
 * Makes `old` like `next`, or else replaces it. Returns the one that stays.
 * @param {ChildNode} old
 * @param {Node} next
 */
function updated(old, next) {
  if (old instanceof Element && next instanceof Element && old.tagName === next.tagName) {
    for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    update(old, [...next.childNodes]);
    return old;
  }
  if (old.isEqualNode(next)) return old;
  old.replaceWith(next);
  return next;
}

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {(Child | Child[])[]} children */
function nodes(children) {
  return children.flat().flatMap((child) => (!child ? [] : [typeof child === "string" ? new Text(child) : child]));
}
