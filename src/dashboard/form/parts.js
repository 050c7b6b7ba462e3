// What the form puts around its controls: labels, help, sections and buttons.

import { el } from "../lib/dom.js";
import { labelOf } from "./layout.js";

/** @import { Child } from "../lib/dom.js" */

let lastId = 0;

/** @param {string} prefix */
export const newId = (prefix) => `${prefix}-${++lastId}`;

/**
 * A description from the schema. The keys that it mentions are given the names that the form has for them.
 * @param {string | undefined} description
 */
export function help(description) {
  if (!description) return undefined;
  const mention = (/** @type {string} */ name) =>
    /^[a-z]+[A-Z]/.test(name) ? el("i", {}, labelOf(name).replace(/ \(.*/, "")) : el("code", {}, name);
  const parts = description.split("`").map((part, place) => (place % 2 ? mention(part) : part));
  return el("p", { class: "help", id: newId("help") }, parts);
}

/**
 * @param {string} label
 * @param {HTMLElement} element
 * @param {string} [description]
 * @param {string} [path]
 */
export function labelled(label, element, description, path) {
  const about = help(description);
  element.id = newId("field");
  if (about) element.setAttribute("aria-describedby", about.id);
  return el("div", { class: "field", "data-path": path }, el("label", { for: element.id }, label), element, about);
}

/**
 * @param {string} look
 * @param {string} title
 * @param {string} path
 * @param {(Child | Child[])[]} content
 */
export const section = (look, title, path, ...content) =>
  el("fieldset", { class: look, "data-path": path }, el("legend", {}, title), ...content);

/**
 * @param {string} text
 * @param {string | undefined} name For a screen reader, if the text is not enough.
 * @param {string} look
 * @param {() => void} act
 */
export function button(text, name, look, act) {
  const element = el("button", { type: "button", class: look, "aria-label": name }, text);
  element.addEventListener("click", act);
  return element;
}

/** @param {Element | null} element */
export function reveal(element) {
  for (let around = element?.parentElement; around; around = around.parentElement) {
    if (around instanceof HTMLDetailsElement) around.open = true;
  }
  if (element instanceof HTMLElement) element.focus();
}
