// What DeletePool comes to for one pool, in words.

import { count } from "../../../lib/format.js";

/** @import { Pool } from "#api" */

/**
 * @param {Pool} pool
 * @returns {{button: string, question: string, consequence: string, verb: string, done: string} | undefined}
 */
export function removalOf({ source, fallback, rules, stats }) {
  const dropped = [
    source === "SOURCE_ADMIN" && "edited settings",
    rules?.source === "SOURCE_ADMIN" && "uploaded rules",
    rules?.shadow && "shadow version",
  ].filter((part) => typeof part === "string");
  if (dropped.length === 0) return undefined;
  const drops = `This drops the pool's ${new Intl.ListFormat("en-GB").format(dropped)}.`;
  const waiting = `Waiting tickets (${count(stats?.waitingTickets)} now)`;
  const deletion = { button: "Delete pool", question: "Delete this pool?", verb: "Delete" };

  if (fallback === "SOURCE_FILE" || source !== "SOURCE_ADMIN") {
    const consequence = `${drops} What config.json says applies again. ${waiting} keep their places.`;
    const done = "Reverted to config.json.";
    return { button: "Revert to config.json", question: "Revert to config.json?", verb: "Revert", consequence, done };
  }
  if (fallback === "SOURCE_DEFAULT") {
    const consequence =
      `${drops} ${waiting} keep their places, and are matched under the defaultPool settings of config.json. ` +
      "So are new tickets that name this pool.";
    return { ...deletion, consequence, done: "Deleted. Tickets that name this pool now match under defaultPool." };
  }
  const consequence =
    `${drops} New tickets for it are refused. ${waiting} can still match each other under its last settings. ` +
    "Any that are left are cancelled when their matchmaker restarts or is replaced.";
  return { ...deletion, consequence, done: "The pool is deleted." };
}
