// What the server knows of a player beyond their tickets: their ratings, and what rules remember of them.

import { call, ifAbsent } from "../../lib/api.js";
import { el } from "../../lib/dom.js";
import { count, json, NONE, until } from "../../lib/format.js";
import { card, ladderLink, named, poolLink, table } from "../../lib/widgets.js";
import { laddersOf, RATING_COLUMNS } from "../ladders.js";

/** @import { Pool } from "#api" */

/** Each ladder and each pool's memory takes a call. */
const MOST_CALLS = 20;

/**
 * A card for each that has something to show.
 * @param {string} playerId
 * @param {Pool[]} pools
 * @param {string[]} played The pools of their tickets, which are asked first.
 */
export async function playerCards(playerId, pools, played) {
  const own = pools.filter(({ name }) => played.includes(name));
  const ladders = [...new Set([...laddersOf(own), ...laddersOf(pools)])];
  const ruled = [...new Set([...own, ...pools])].filter(({ rules }) => rules).map(({ name }) => name);
  const cards = await Promise.all([ratingsCard(playerId, ladders), memoryCard(playerId, ruled)]);
  return cards.filter((made) => made !== undefined);
}

/**
 * @param {string} playerId
 * @param {string[]} ladders
 */
async function ratingsCard(playerId, ladders) {
  const read = async (/** @type {string} */ ladder) => {
    const rating = await call("Matchmaking/GetRating", { ladder, playerId }).catch(ifAbsent);
    return rating?.rank || rating?.games ? [{ ...rating, ladder }] : [];
  };
  const ratings = (await Promise.all(ladders.slice(0, MOST_CALLS).map(read))).flat();
  if (ratings.length === 0) return undefined;
  /** @type {import("../../lib/widgets.js").Column<typeof ratings[0]>[]} */
  const columns = [
    { title: "Ladder", cell: ({ ladder }) => ladderLink(ladder) },
    { title: "Rank", look: "number", cell: ({ rank }) => (rank ? count(rank) : NONE) },
    ...RATING_COLUMNS,
  ];
  return card("Ratings", shareAsked(ladders.length, "ladders"), table(columns, ratings));
}

/**
 * @param {string} playerId
 * @param {string[]} pools
 */
async function memoryCard(playerId, pools) {
  const read = async (/** @type {string} */ pool) => {
    const memory = await call("Admin/GetMemory", { pool, playerId }).catch(ifAbsent);
    return (memory?.values ?? []).map((value) => ({ ...value, pool }));
  };
  const values = (await Promise.all(pools.slice(0, MOST_CALLS).map(read))).flat();
  if (values.length === 0) return undefined;
  return card(
    "What the rules remember",
    shareAsked(pools.length, "pools with rules"),
    table(
      [
        { title: "Pool", cell: ({ pool }) => poolLink(pool) },
        { title: "Name", cell: ({ name }) => named(name) },
        { title: "Value", cell: ({ value = null }) => el("code", {}, named(json(value))) },
        { title: "Forgotten", look: "number", cell: ({ expireTime }) => until(expireTime) },
      ],
      values,
    ),
  );
}

/**
 * @param {number} all
 * @param {string} things
 */
const shareAsked = (all, things) =>
  all > MOST_CALLS && el("span", { class: "muted" }, `From ${MOST_CALLS} of ${count(all)} ${things}`);
