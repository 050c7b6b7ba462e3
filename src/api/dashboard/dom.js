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
 * Old elements stand in for new ones, so listeners belong on `parent`: see `onAction`.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function show(parent, ...children) {
  const [olds, news] = [[...parent.childNodes], nodes(children)];
  olds.slice(news.length).forEach((old) => old.remove());
  news.forEach((next, place) => {
    const old = olds[place];
    if (!old) {
      parent.append(next);
    } else if (old instanceof Element && next instanceof Element && old.tagName === next.tagName) {
      for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of next.attributes)
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      show(old, [...next.childNodes]);
    } else if (!old.isEqualNode(next)) {
      old.replaceWith(next);
    }
  });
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
    if (typeof value === "string") handle(value);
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
