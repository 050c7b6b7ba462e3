// The nodes, and the queues that each one matches.

import { el, onAction, show } from "./dom.js";
import { count, plural } from "./format.js";
import { address, badge, card, empty, named, notice } from "./widgets.js";

/** @import { Overview, Page } from "./main.js" */

const SHOWN_QUEUES = 60;

/** @returns {Page} */
export function nodesPage() {
  const list = el("div", { class: "stack" });
  /** @type {Set<string>} The nodes whose queues are all shown. */
  const unfolded = new Set();
  /** @type {Overview} */
  let overview = { pools: [], stats: {} };

  function draw() {
    const { nodes = [] } = overview.stats;
    const pools = new Set(overview.pools.map(({ name }) => name));
    const cards = nodes.map(({ id, mode = "", version = "", queues = [] }) => {
      const shown = unfolded.has(id) ? queues : queues.slice(0, SHOWN_QUEUES);
      const facts = el("span", { class: "muted" }, `version ${version} · ${plural(queues.length, "queue")}`);
      const idle =
        mode === "director" ? "A director takes calls, and matches no pools." : "It matches no pools just now.";
      return card(
        id,
        el("div", { class: "row" }, badge("accent", mode), facts),
        queues.length
          ? el(
              "div",
              { class: "row" },
              shown.map((queue) => queueLink(queue, pools)),
            )
          : el("p", { class: "muted" }, idle),
        shown.length < queues.length &&
          el("div", {}, el("button", { type: "button", "data-unfold": id }, `Show all ${count(queues.length)}`)),
      );
    });
    const unmatched = nodes.length > 0 && nodes.every(({ mode }) => mode === "director");
    show(
      list,
      unmatched && notice("warn", "No matchmaker is running, so no tickets are being matched."),
      nodes.length ? cards : empty("No node has reported", "Nodes appear here once they reach the store."),
    );
  }

  onAction(list, "unfold", (id) => {
    unfolded.add(id);
    draw();
  });
  return {
    title: "Nodes",
    element: el("div", { class: "stack" }, el("h1", {}, "Nodes"), list),
    refresh(latest) {
      overview = latest;
      draw();
    },
  };
}

/**
 * @param {string} queue "pool" or "pool/partition", where either name may hold slashes of its own.
 * @param {Set<string>} pools
 */
function queueLink(queue, pools) {
  const starts = queue.split("/").map((_, last, parts) => parts.slice(0, last + 1).join("/"));
  const name = starts.findLast((start) => pools.has(start)) ?? starts[0];
  return el("a", { class: "button", href: address("pool", { name }) }, named(queue));
}
