// The form's controls for one value: a number, a text, a choice, a flag or a list of values.

import { el } from "../lib/dom.js";
import { Fields, Numeral, numberOrText, parse, plainSpelling, write } from "../lib/json.js";
import { inWords } from "./layout.js";

/** @import { Schema } from "./schema.js" */
/** @import { Value } from "../lib/json.js" */

/**
 * @typedef {object} Slot A place in the settings.
 * @property {string} key
 * @property {string} path As the server's errors name it.
 * @property {string} label
 * @property {Schema} schema
 * @property {Value | undefined} value
 * @property {(value: Value | undefined) => void} set
 */

const LIST_ITEM = /\s*("(?:[^"\\]|\\.)*")\s*(?=,|$)|[^,]+/g;

/** @param {Schema | undefined} schema */
export const typesOf = (schema) => [schema?.type ?? []].flat();

/**
 * @param {Slot} slot
 * @returns {HTMLElement | undefined} Nothing, if the value has a shape that no control could show.
 */
export function control(slot) {
  const { schema, value } = slot;
  const [type] = typesOf(schema);
  const choices = schema.enum;
  if (type === "array") return listInput(slot);
  if (type === undefined) return input(slot, value === undefined ? "" : asTyped(value), anyValue);
  if (value instanceof Fields || Array.isArray(value)) return undefined;
  const text = value instanceof Numeral ? value.digits : String(value ?? "");
  if (type === "boolean") return ["", "true", "false"].includes(text) ? checkbox(slot, text) : undefined;
  if (type === "string") return choices ? select(slot, text, choices) : input(slot, text, (typed) => typed);
  return input(slot, text, numberOrText);
}

/**
 * @param {Slot} slot
 * @param {string} text
 * @param {(typed: string) => Value} read
 */
function input({ schema, set }, text, read) {
  const inputmode = schema.type === "integer" && "numeric";
  const usual = String(schema.default ?? "");
  const element = el("input", {
    value: text,
    placeholder: usual !== "" && `Default: ${usual}`,
    inputmode,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  element.addEventListener("input", () => set(element.value.trim() ? read(element.value.trim()) : undefined));
  return element;
}

/**
 * @param {Slot} slot
 * @param {string} text
 */
function checkbox({ set }, text) {
  const element = el("input", { type: "checkbox", checked: text === "true" });
  element.addEventListener("change", () => set(element.checked || undefined));
  return element;
}

/**
 * @param {Slot} slot
 * @param {string} text
 * @param {string[]} choices
 */
function select({ schema, set }, text, choices) {
  const usual = String(schema.default ?? "");
  const chosen = choices.find((choice) => plainSpelling(choice) === plainSpelling(text));
  const element = el(
    "select",
    {},
    el("option", { value: "" }, usual ? `Default: ${inWords(usual).toLowerCase()}` : "Not set"),
    choices.map((choice) => el("option", { value: choice }, inWords(choice))),
    !chosen && text && el("option", { value: text }, text),
  );
  element.value = chosen ?? text;
  element.addEventListener("change", () => set(element.value || undefined));
  return element;
}

/**
 * Values between commas. Quotes make a text of a number, and keep a comma.
 * @param {Slot} slot
 */
function listInput(slot) {
  const items = [slot.value ?? []].flat();
  if (!items.every((item) => typeof item === "string" || item instanceof Numeral)) return undefined;
  const takesNumbers = typesOf(slot.schema.items).includes("number");
  const readItem = (/** @type {string} */ item) => {
    const value = parse(item);
    return typeof value === "string" || (takesNumbers && value instanceof Numeral) ? value : item;
  };
  const read = (/** @type {string} */ typed) =>
    (typed.match(LIST_ITEM) ?? []).flatMap((item) => (item.trim() ? [readItem(item.trim())] : []));
  const shown = items.map((item) => (typeof item === "string" && item.includes(",") ? write(item) : asTyped(item)));
  const element = input(slot, shown.join(", "), read);
  element.placeholder = "Values, between commas";
  return element;
}

/**
 * JSON, or else a text that needs no quotes.
 * @param {string} typed
 */
function anyValue(typed) {
  const value = parse(typed);
  return value instanceof SyntaxError || value === null ? typed : value;
}

/** @param {Value} value */
function asTyped(value) {
  const isBare = typeof value === "string" && /^\S(.*\S)?$/.test(value) && anyValue(value) === value;
  return isBare ? value : write(value);
}
