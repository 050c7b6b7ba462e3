// Looking up a ticket, by its id or by one of its players.

import { call, Refusal } from "./api.js";
import { el, onSubmit, show } from "./dom.js";
import { explanationOf, stateBadge } from "./explanation.js";
import { count, NONE, since } from "./format.js";
import { address, card, empty, named, poolLink, table, ticketLink } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Page } from "./main.js" */
/** @import { TicketStatus } from "./messages.js" */

/** An explanation tries the ticket against thousands of others, so it is not asked for at every poll. */
const EXPLAIN_EVERY_MS = 4000;

/**
 * @param {URLSearchParams} query
 * @returns {Page}
 */
export function ticketsPage(query) {
  const kinds = [el("option", { value: "ticket" }, "Ticket id"), el("option", { value: "player" }, "Player id")];
  const kind = el("select", { "aria-label": "Look up by" }, kinds);
  const field = el("input", { type: "search", required: true, "aria-label": "Id", spellcheck: "false" });
  const form = el(
    "form",
    { class: "row lookup", role: "search" },
    kind,
    field,
    el("button", { class: "primary" }, "Look up"),
  );
  const result = el("div", { class: "stack" });
  let wanted = { by: "", id: "" };
  let dueAt = 0;

  /** @param {URLSearchParams} query */
  function follow(query) {
    const by = query.has("player") ? "player" : "ticket";
    wanted = { by, id: query.get(by) ?? "" };
    [kind.value, field.value, dueAt] = [by, wanted.id, 0];
    const advice = "Look up a ticket or a player to see what keeps it from a match.";
    show(result, !wanted.id && empty("Why is it still waiting?", advice));
    return true;
  }

  async function refresh() {
    const asked = wanted;
    if (!asked.id || Date.now() < dueAt) return;
    dueAt = Date.now() + EXPLAIN_EVERY_MS;
    const found = await (asked.by === "player" ? ofPlayer(asked.id) : ofTicket(asked.id)).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      return [empty(error.isFinal ? "No such ticket" : "No explanation just now", error.message)];
    });
    if (asked === wanted) show(result, found);
  }

  onSubmit(form, () => {
    const before = location.hash;
    location.hash = address("tickets", { [kind.value]: field.value });
    if (location.hash !== before) return;
    dueAt = 0;
    refresh();
  });
  follow(query);
  return {
    title: "Tickets",
    element: el("div", { class: "stack" }, el("h1", {}, "Tickets"), form, result),
    refresh,
    follow,
  };
}

/**
 * @param {TicketStatus[]} tickets
 * @param {{withPools: boolean}} options
 */
export function ticketTable(tickets, { withPools }) {
  const players = (/** @type {TicketStatus} */ { id, ticket }) => ticket?.players?.map(({ id }) => id).join(", ") ?? id;
  return table(
    [
      { title: "Ticket", cell: ({ id }) => ticketLink(id) },
      { title: "Players", look: "wide", cell: (status) => named(players(status)) },
      ...(withPools ? [{ title: "Pool", cell: (/** @type {TicketStatus} */ { pool }) => poolLink(pool) }] : []),
      { title: "State", cell: stateBadge },
      {
        title: "Place",
        look: "number wide",
        cell: ({ queuePosition }) => (queuePosition ? count(queuePosition) : NONE),
      },
      { title: "Skips", look: "number wide", cell: ({ skips }) => count(skips) },
      { title: "Age", look: "number", cell: ({ submitTime }) => since(submitTime) },
    ],
    tickets,
  );
}

/**
 * `GetTicket` is never called, since it would renew the keep-alive of a ticket whose player has left.
 * @param {string} id
 */
async function ofTicket(id) {
  return explanationOf(await call("Matchmaking/ExplainTicket", { id }));
}

/**
 * @param {string} playerId
 * @returns {Promise<Child[]>}
 */
async function ofPlayer(playerId) {
  const { tickets = [] } = await call("Matchmaking/ListTickets", { playerId });
  if (tickets.length === 0) return [empty("This player has no live ticket", "One that has ended is found by its id.")];
  if (tickets.length === 1) return ofTicket(tickets[0].id);
  return [card("This player's tickets", undefined, ticketTable(tickets, { withPools: true }))];
}
