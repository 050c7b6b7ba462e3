// A live line plot, in SVG.

import { el, show, svg } from "./dom.js";
import { amount, clock, duration } from "./format.js";
import { KEPT_MINUTES } from "./history.js";
import { named } from "./widgets.js";

/** @import { Figure, Sample } from "./history.js" */

/** @typedef {{label: string, colour: number, samples: Sample[], figure: Figure}} Line */
/** @typedef {{time: number, value: number | undefined}} Point */

const HEIGHT = 168;
const MARGIN = { top: 8, right: 6, bottom: 22, left: 40 };
const SPANS_MINUTES = [1, 5, KEPT_MINUTES];
const TICK = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** Shared by all plots, and kept from page to page. */
let spanMinutes = SPANS_MINUTES[0];

/** @param {number} colour */
export const swatch = (colour) => el("span", { class: `swatch colour-${colour}` });

/**
 * The choice of how far back plots go.
 * @param {() => void} redraw
 */
export function spanPicker(redraw) {
  const options = SPANS_MINUTES.map((minutes) =>
    el("option", { value: minutes, selected: minutes === spanMinutes }, `Last ${minutes} min`),
  );
  const picker = el("select", { "aria-label": "Span of the plots" }, options);
  picker.addEventListener("change", () => {
    spanMinutes = Number(picker.value);
    redraw();
  });
  return picker;
}

export class Plot {
  #canvas = svg("svg", { role: "img", height: HEIGHT });
  #readout = el("div", { class: "readout", hidden: true });
  #legend = el("div", { class: "legend" });
  /** @type {Line[]} */
  #lines = [];
  /** @type {number | undefined} */
  #pointerX;

  /**
   * @param {string} title
   * @param {string} unit
   * @param {{legend?: boolean}} [options]
   */
  constructor(title, unit, { legend = true } = {}) {
    this.title = title;
    this.unit = unit;
    const caption = el(
      "figcaption",
      { class: "row spread" },
      el("h2", {}, title),
      el("span", { class: "muted" }, unit),
    );
    const parts = [caption, this.#canvas, this.#readout, legend && this.#legend];
    this.element = el("figure", { class: "card plot", "aria-label": title }, parts);
    new ResizeObserver(() => this.draw()).observe(this.#canvas);
    this.#canvas.addEventListener("pointermove", ({ clientX }) => {
      this.#pointerX = clientX - this.#canvas.getBoundingClientRect().left;
      this.draw();
    });
    this.#canvas.addEventListener("pointerleave", () => {
      this.#pointerX = undefined;
      this.draw();
    });
  }

  draw(lines = this.#lines) {
    this.#lines = lines;
    const [left, right, floor] = [MARGIN.left, this.#canvas.clientWidth - MARGIN.right, HEIGHT - MARGIN.bottom];
    if (right <= left) return;
    const span = spanMinutes * 60_000;
    const start = Date.now() - span;
    const series = lines.map((line) => ({ ...line, points: pointsSince(line, start) }));
    const values = series.flatMap(({ points }) => points.flatMap(({ value }) => value ?? []));
    const ticks = ticksUpTo(Math.max(0, ...values));
    const x = (/** @type {number} */ time) => left + ((right - left) * (time - start)) / span;
    const y = (/** @type {number} */ value) => floor - ((floor - MARGIN.top) * value) / Math.max(...ticks);

    const valueAxis = ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, TICK.format(tick)),
    ]);
    const timeAxis = [`−${duration(span / 1000)}`, `−${duration(span / 2000)}`, "now"].map((label, place) => {
      const anchor = ["start", "middle", "end"][place];
      return svg("text", { x: x(start + (span * place) / 2), y: HEIGHT - 4, "text-anchor": anchor }, label);
    });
    const paths = series.flatMap(({ points, colour }) =>
      stretches(points, x, y).flatMap((stretch) => {
        const d = `M${stretch.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}h0`;
        const area = `${d}V${floor}H${stretch[0][0].toFixed(1)}Z`;
        return [
          lines.length <= 2 && svg("path", { class: `area colour-${colour}`, d: area }),
          svg("path", { class: `line colour-${colour}`, d }),
        ];
      }),
    );
    const blank = values.length === 0;
    const pointer = blank || this.#pointerX === undefined ? undefined : Math.min(Math.max(this.#pointerX, left), right);
    show(
      this.#canvas,
      svg("g", {}, valueAxis, timeAxis),
      svg("g", {}, paths),
      blank && svg("text", { x: (left + right) / 2, y: floor / 2, "text-anchor": "middle" }, "No figures yet"),
      pointer !== undefined && svg("line", { class: "cursor", x1: pointer, x2: pointer, y1: MARGIN.top, y2: floor }),
    );

    const entriesAt = (/** @type {number} */ time) =>
      series.map(({ label, colour, points }) => {
        const value = amount(points.findLast((point) => point.time <= time)?.value);
        return el("span", {}, swatch(colour), named(label), el("b", {}, value));
      });
    const latest = series.map(({ label, points }) => `${label}: ${amount(points.at(-1)?.value)}`);
    this.#canvas.setAttribute("aria-label", [`${this.title}, in ${this.unit}`, ...latest].join("; "));
    show(this.#legend, entriesAt(Infinity));
    this.#readout.hidden = pointer === undefined;
    if (pointer !== undefined) {
      const time = start + (span * (pointer - left)) / (right - left);
      this.#readout.classList.toggle("left", pointer > (left + right) / 2);
      show(this.#readout, el("span", { class: "muted" }, clock(time)), entriesAt(time));
    }
  }
}

/**
 * A line's points. The last one before `start` is moved there, so that the line reaches the axis.
 * @param {Line} line
 * @param {number} start
 * @returns {Point[]}
 */
function pointsSince({ samples, figure }, start) {
  const first = Math.max(
    0,
    samples.findLastIndex(({ time }) => time <= start),
  );
  return samples.slice(first).map(({ time, figures }) => ({ time: Math.max(time, start), value: figures[figure] }));
}

/**
 * The unbroken runs of a line, in pixels.
 * @param {Point[]} points
 * @param {(time: number) => number} x
 * @param {(value: number) => number} y
 */
function stretches(points, x, y) {
  /** @type {[number, number][][]} */
  const runs = [[]];
  for (const { time, value } of points) {
    if (value === undefined) runs.push([]);
    else runs[runs.length - 1].push([x(time), y(value)]);
  }
  return runs.filter((run) => run.length > 0);
}

/**
 * Round values from zero to `most` or just past it.
 * @param {number} most
 */
function ticksUpTo(most) {
  if (most === 0 || most === 1) return [0, 1];
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = power * ([1, 2, 5].find((factor) => factor * power * 4 >= most) ?? 10);
  // A queue of two tickets needs no mark at half a ticket.
  const even = Number.isInteger(most) ? Math.max(1, step) : step;
  return Array.from({ length: Math.ceil(most / even) + 1 }, (_, place) => place * even);
}
