// A live line plot, in SVG.

import { serverNow } from "../lib/api.js";
import { el, show, svg } from "../lib/dom.js";
import { amount, moment } from "../lib/format.js";
import { keep, recall } from "../lib/kept.js";
import { named } from "../lib/widgets.js";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "./history.js";
import { kindOf } from "./marks.js";

/** @import { Mark, Point } from "./history.js" */

/** @typedef {{label: string, colour: number, points: Point[]}} Line */

const HEIGHT = 150;
const MARGIN = { top: 20, right: 6, bottom: 22, left: 40 };
const SPANS = [
  { title: "Last 5 min", ms: 5 * MINUTE_MS, tickMs: MINUTE_MS },
  { title: "Last 15 min", ms: 15 * MINUTE_MS, tickMs: 5 * MINUTE_MS },
  { title: "Last hour", ms: HOUR_MS, tickMs: 15 * MINUTE_MS },
  { title: "Last day", ms: DAY_MS, tickMs: 6 * HOUR_MS },
];
const TICK = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const TIME_TICK = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
/** How near the pointer must be to a point or a mark, in pixels. */
const REACH = 8;
/** The room for a mark's word, in pixels. */
const WORD_WIDTH = 48;

/** Shared by all plots. */
let span = SPANS.find(({ title }) => title === recall("span", "")) ?? SPANS[1];

/** How far back plots go. */
export const spanMs = () => span.ms;

/** @param {Mark} mark */
export const isInSpan = ({ time }) => time >= serverNow() - span.ms;

/** @param {number} colour */
export const swatch = (colour) => el("span", { class: `swatch colour-${colour}` });

/**
 * The choice of how far back plots go. The history that it calls for comes with the next poll.
 * @param {() => void} redraw
 */
export function spanPicker(redraw) {
  const options = SPANS.map(({ title }) => el("option", { selected: title === span.title }, title));
  const picker = el("select", { "aria-label": "Span of the plots" }, options);
  picker.addEventListener("change", () => {
    span = SPANS[picker.selectedIndex];
    keep("span", span.title);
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
  /** @type {Mark[]} */
  #marks = [];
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

  draw(lines = this.#lines, marks = this.#marks) {
    this.#lines = lines;
    this.#marks = marks;
    const [left, right, floor] = [MARGIN.left, this.#canvas.clientWidth - MARGIN.right, HEIGHT - MARGIN.bottom];
    if (right <= left) return;
    const start = serverNow() - span.ms;
    const values = lines.flatMap(({ points }) => points.flatMap(({ value }) => value ?? []));
    const ticks = ticksUpTo(values.reduce((most, value) => Math.max(most, value), 0));
    const x = (/** @type {number} */ time) => left + (right - left) * Math.max(0, (time - start) / span.ms);
    const y = (/** @type {number} */ value) => floor - ((floor - MARGIN.top) * value) / ticks[ticks.length - 1];

    const valueAxis = ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, TICK.format(tick)),
    ]);
    const timeAxis = roundTimesAfter(start)
      .filter((time) => x(time) < right - 10)
      .map((time) => svg("text", { x: x(time), y: HEIGHT - 4, "text-anchor": "middle" }, TIME_TICK.format(time)));
    const flags = marks.map((mark, place) => {
      const [{ word, tone }, at] = [kindOf(mark), x(mark.time)];
      const hasRoom = place === marks.length - 1 || x(marks[place + 1].time) - at > WORD_WIDTH;
      return svg(
        "g",
        { class: `mark ${tone}` },
        svg("line", { x1: at, x2: at, y1: MARGIN.top - 6, y2: floor }),
        hasRoom && svg("text", { x: at + 4, y: 10, "text-anchor": "end" }, word),
      );
    });
    const paths = lines.flatMap(({ points, colour }) =>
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
      svg("g", {}, flags),
      svg("g", {}, paths),
      blank && svg("text", { x: (left + right) / 2, y: floor / 2, "text-anchor": "middle" }, "No figures yet"),
      pointer !== undefined && svg("line", { class: "cursor", x1: pointer, x2: pointer, y1: MARGIN.top, y2: floor }),
    );

    const entry = (/** @type {Line} */ { label, colour }, /** @type {Point | undefined} */ point) =>
      el("span", {}, swatch(colour), named(label), el("b", {}, amount(point?.value)));
    const latest = lines.map(({ label, points }) => `${label}: ${amount(points.at(-1)?.value)}`);
    this.#canvas.setAttribute("aria-label", [`${this.title}, in ${this.unit}`, ...latest].join("; "));
    show(
      this.#legend,
      lines.map((line) => entry(line, line.points.at(-1))),
    );
    this.#readout.hidden = pointer === undefined;
    if (pointer === undefined) return;
    const time = start + (span.ms * (pointer - left)) / (right - left);
    const isNear = (/** @type {{time: number}} */ other) => Math.abs(x(other.time) - pointer) <= REACH;
    const pointAt = (/** @type {Line} */ { points }) =>
      points.findLast((point) => point.time <= time && isNear(point)) ?? points.find(isNear);
    const near = marks.filter(isNear).slice(-3);
    this.#readout.classList.toggle("left", pointer > (left + right) / 2);
    show(
      this.#readout,
      el("span", { class: "muted" }, moment(time)),
      lines.map((line) => entry(line, pointAt(line))),
      near.map((mark) => el("p", { class: kindOf(mark).tone }, mark.text)),
    );
  }
}

/**
 * The span's ticks, which are round by the operator's clock.
 * @param {number} start
 */
function roundTimesAfter(start) {
  const offset = new Date(start).getTimezoneOffset() * MINUTE_MS;
  const first = Math.ceil((start - offset) / span.tickMs) * span.tickMs + offset;
  return Array.from({ length: span.ms / span.tickMs }, (_, place) => first + place * span.tickMs);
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
