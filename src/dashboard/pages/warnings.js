// What every page says of the deployment: that nothing matches, that a node is lost, or that one has restarted.

import { serverNow } from "../lib/api.js";
import { el, onAction, show } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { keep, recall } from "../lib/kept.js";
import { named } from "../lib/widgets.js";

/** @import { Node, Stats } from "#api" */

/** How long a restart or a loss is news. */
const NEWS_MS = 15 * 60_000;
const SHOWN_NEWS = 3;
const KEPT_NODES = 200;

/** @param {Stats} stats */
export const hasNoMatchmaker = ({ nodes = [] }) => nodes.every(({ mode }) => mode === "director");

/**
 * Whether `node` took the place of `earlier`.
 * @param {Node} node
 * @param {Node} earlier
 */
export function succeeds(node, earlier) {
  const isAlike = node.address === earlier.address && node.mode === earlier.mode;
  return isAlike && Date.parse(node.startTime ?? "") > Date.parse(earlier.lastSeenTime ?? "");
}

/**
 * @param {HTMLElement} element
 * @returns {(stats: Stats) => boolean} Takes in a poll, and says whether a lost node is among the news.
 */
export function warningsIn(element) {
  /** @type {Node[]} Those that this tab has seen. A standalone server does not know of its earlier self. */
  let seen = recall("nodes", []);
  /** @type {string[]} */
  let dismissed = recall("dismissed", []);
  /** @type {Stats} */
  let latest = {};

  function draw() {
    const { nodes = [], lostNodes = [] } = latest;
    const gone = [...seen, ...lostNodes].filter((earlier) => !nodes.some((node) => runOf(node) === runOf(earlier)));
    const isNews = (/** @type {string} */ key, /** @type {string | undefined} */ time) =>
      !dismissed.includes(key) && serverNow() - Date.parse(time ?? "") < NEWS_MS;
    const lost = lostNodes
      .filter((node) => isNews(`lost ${runOf(node)}`, node.lastSeenTime))
      .filter((earlier) => !nodes.some((node) => succeeds(node, earlier)));
    const restarted = nodes
      .filter((node) => isNews(`start ${runOf(node)}`, node.startTime))
      .filter((node) => gone.some((earlier) => succeeds(node, earlier)));
    const news = [
      ...lost.map((node) =>
        item(`lost ${runOf(node)}`, nameOf(node), `fell silent at ${moment(node.lastSeenTime ?? 0)}.`),
      ),
      ...restarted.map((node) => {
        const name = nodes.length === 1 && node.mode !== "director" ? "The server" : nameOf(node);
        return item(`start ${runOf(node)}`, name, `restarted at ${moment(node.startTime ?? 0)}.`);
      }),
    ];
    const idle = el("strong", {}, "No matchmaker is running, so no tickets are being matched.");
    show(
      element,
      hasNoMatchmaker(latest) && el("p", { class: "bad", "data-key": "idle" }, idle),
      news.slice(0, SHOWN_NEWS),
    );
    return lost.length > 0;
  }

  onAction(element, "dismiss", (key) => {
    dismissed = [...dismissed, key].slice(-KEPT_NODES);
    keep("dismissed", dismissed);
    draw();
    document.querySelector("main")?.focus({ preventScroll: true });
  });
  return (stats) => {
    latest = stats;
    const runs = new Map([...seen, ...(stats.nodes ?? [])].map((node) => [runOf(node), { ...node, queues: [] }]));
    seen = [...runs.values()].slice(-KEPT_NODES);
    keep("nodes", seen);
    return draw();
  };
}

/** @param {Node} node */
const runOf = ({ id, startTime }) => `${id} ${startTime}`;

/** @param {Node} node */
const nameOf = ({ mode, address, id }) => `The ${mode} node at ${address ?? id}`;

/**
 * @param {string} key
 * @param {string} subject
 * @param {string} words
 */
function item(key, subject, words) {
  const dismiss = el("button", { type: "button", "data-dismiss": key }, "Dismiss");
  return el("p", { class: "warn", "data-key": key }, el("span", {}, named(subject), ` ${words}`), dismiss);
}
