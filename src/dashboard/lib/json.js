// JSON as config.json has it. JSON.parse would refuse its comments, round its numbers and drop a repeated key.

/** @typedef {Fields | Numeral | string | boolean | null | Value[]} Value */
/** @typedef {{key: string, value: Value}} Entry */

const TOKEN = /\s+|\/\/.*|\/\*[^]*?\*\/|"(?:[^"\\\n]|\\.)*"|[\w.+-]+|[^]/g;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const MAX_DEPTH = 100;

/** A number, in the digits that were typed. */
export class Numeral {
  /** @param {string} digits */
  constructor(digits) {
    this.digits = digits;
  }
}

/** An object. Its keys are found in any of the spellings that the server takes. */
export class Fields {
  /** @param {Entry[]} entries */
  constructor(entries = []) {
    this.entries = entries;
  }

  /** @param {string} key */
  find(key) {
    return this.entries.find((entry) => plainSpelling(entry.key) === plainSpelling(key));
  }

  /** @param {string} key */
  get(key) {
    return this.find(key)?.value ?? undefined;
  }

  /**
   * @param {string} key
   * @param {Value | undefined} value
   */
  set(key, value) {
    const entry = this.find(key);
    if (value === undefined) this.entries = this.entries.filter((other) => other !== entry);
    else if (entry) entry.value = value;
    else this.entries.push({ key, value });
  }
}

/** @param {string} name A key, or a named choice. */
export const plainSpelling = (name) => name.toLowerCase().replace(/[_-]/g, "");

/** @param {string} text */
export const numberOrText = (text) => (NUMBER.test(text.trim()) ? new Numeral(text.trim()) : text);

/** @param {string} text */
export const hasComments = (text) => (text.match(TOKEN) ?? []).some(isComment);

/**
 * @param {string} text
 * @returns {Value | SyntaxError} Null if the text holds no value at all.
 */
export function parse(text) {
  const tokens = [...text.matchAll(TOKEN)].filter(([token]) => token.trim() && !isComment(token));
  let place = 0;
  const peek = () => tokens[place]?.[0] ?? "";

  /** @param {string} wanted */
  function missing(wanted) {
    const line = text.slice(0, tokens[place]?.index).split("\n").length;
    return new SyntaxError(`line ${line} needs ${wanted}`);
  }

  /**
   * @template Item
   * @param {string} closer
   * @param {() => Item} readItem
   */
  function readUntil(closer, readItem) {
    const items = [];
    place += 1;
    while (peek() !== closer) {
      items.push(readItem());
      if (peek() === ",") place += 1;
      else if (peek() !== closer) throw missing(`a comma or ${closer}`);
    }
    place += 1;
    return items;
  }

  /** @param {number} depth */
  function readEntry(depth) {
    if (!peek().startsWith('"')) throw missing("a key in quotes");
    const key = String(readValue(depth));
    if (peek() !== ":") throw missing("a colon");
    place += 1;
    return { key, value: readValue(depth) };
  }

  /**
   * @param {number} depth
   * @returns {Value}
   */
  function readValue(depth) {
    if (depth > MAX_DEPTH) throw missing("less nesting");
    if (peek() === "{") return new Fields(readUntil("}", () => readEntry(depth + 1)));
    if (peek() === "[") return readUntil("]", () => readValue(depth + 1));
    try {
      const value = NUMBER.test(peek()) ? new Numeral(peek()) : JSON.parse(peek());
      place += 1;
      return value;
    } catch {
      throw missing("a value");
    }
  }

  try {
    const value = tokens.length > 0 ? readValue(0) : null;
    return place < tokens.length ? missing("nothing after the end") : value;
  } catch (error) {
    if (error instanceof SyntaxError) return error;
    throw error;
  }
}

/**
 * @param {Value} value
 * @param {string} [margin] The indentation of its first line. Without one, it is written on one line.
 * @returns {string}
 */
export function write(value, margin) {
  const inner = margin === undefined ? undefined : `${margin}  `;
  const joined = (/** @type {string[]} */ items) =>
    inner && items.length > 0 ? `\n${inner}${items.join(`,\n${inner}`)}\n${margin}` : items.join(", ");
  if (Array.isArray(value)) return `[${joined(value.map((item) => write(item, inner)))}]`;
  if (value instanceof Fields) {
    return `{${joined(value.entries.map((entry) => `${JSON.stringify(entry.key)}: ${write(entry.value, inner)}`))}}`;
  }
  return value instanceof Numeral ? value.digits : JSON.stringify(value);
}

/**
 * Whether two values differ at most in the order of their keys.
 * @param {Value} one
 * @param {Value} other
 */
export const isSame = (one, other) => write(sorted(one)) === write(sorted(other));

/**
 * @param {Value} value
 * @returns {Value}
 */
function sorted(value) {
  if (Array.isArray(value)) return value.map(sorted);
  if (!(value instanceof Fields)) return value;
  const entries = value.entries.map((entry) => ({ key: entry.key, value: sorted(entry.value) }));
  return new Fields(entries.sort((one, other) => one.key.localeCompare(other.key)));
}

/** @param {string} token */
const isComment = (token) => token.length > 1 && token.startsWith("/");
