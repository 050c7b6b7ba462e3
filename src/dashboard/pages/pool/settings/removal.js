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

  if (fallback === "SOURCE_FILE" || source !== "SOURCE_ADMIN") {
    const consequence = `${drops} What config.json says applies again. ${waiting} keep their places, if they fit.`;
    const done = "Reverted to config.json.";
    return { button: "Revert to config.json", question: "Revert to config.json?", verb: "Revert", consequence, done };
  }
  const hasDefault = fallback === "SOURCE_DEFAULT";
  const newTickets = hasDefault ? "are matched under the defaultPool settings of config.json" : "are refused";
  return {
    button: "Delete pool",
    question: "Delete this pool?",
    verb: "Delete",
    consequence: `${drops} ${waiting} are cancelled at once. New tickets for it ${newTickets}.`,
    done: hasDefault ? "Deleted. New tickets that name this pool match under defaultPool." : "The pool is deleted.",
  };
}
