// A pool's shadow version, beside the one in force.

import { call, Refusal } from "../../../lib/api.js";
import { confirmed } from "../../../lib/dialogs.js";
import { el, show } from "../../../lib/dom.js";
import { date, plural } from "../../../lib/format.js";
import { card, notice } from "../../../lib/widgets.js";
import { Outcome } from "../outcome.js";
import { rehearsalTable } from "../try-table.js";
import { versionInWords, versionTag } from "./versions.js";

/** @import { Pool, RulesVersion } from "#api" */
/** @import { Answers } from "../../../lib/answers.js" */

const FAILED_PRECONDITION = 9;

/**
 * @param {string} name
 * @param {() => Promise<void>} reload
 */
export function shadowVersion(name, reload) {
  const [title, figures, outcome] = [el("div"), el("div", { class: "stack" }), new Outcome(reload)];
  const promote = el("button", { type: "button", class: "primary" }, "Promote");
  const discard = el("button", { type: "button" }, "Discard");
  const element = card("Shadow version", el("div", { class: "row" }, promote, discard), title, figures);
  element.hidden = true;
  /** @type {RulesVersion | undefined} */
  let shadow;

  promote.addEventListener("click", async () => {
    const chosen = shadow;
    if (!chosen) return;
    const consequence = `From the next round, version ${versionInWords(chosen)} makes the real matches. You can roll it back.`;
    if (!(await confirmed("Promote the shadow version?", consequence, "Promote"))) return;
    await outcome.run("Promoting…", async () => {
      await call("Admin/PromoteRules", { pool: name, expectedVersion: chosen.version });
      const text = `Version ${versionInWords(chosen)} is promoted, and in force.`;
      return { text, holds: ({ rules }) => rules?.version === chosen.version && !rules?.shadow };
    });
    outcome.focus();
  });
  discard.addEventListener("click", async () => {
    const chosen = shadow;
    if (!chosen) return;
    const consequence = `Version ${versionInWords(chosen)} and its figures are dropped. The version in force stays.`;
    if (!(await confirmed("Discard the shadow version?", consequence, "Discard"))) return;
    await outcome.run("Discarding…", async () => {
      if (shadow?.version !== chosen.version) {
        throw new Refusal(FAILED_PRECONDITION, "The shadow version has changed meanwhile, so nothing was discarded.");
      }
      await call("Admin/DiscardShadowRules", { name });
      return { text: "The shadow version is discarded.", holds: ({ rules }) => !rules?.shadow };
    });
    outcome.focus();
  });

  return {
    elements: [element, outcome.element],
    /** @param {Pool} pool */
    async refresh(pool) {
      outcome.refresh(pool);
      if (shadow?.version !== pool.rules?.shadow?.version) show(figures);
      shadow = pool.rules?.shadow;
      element.hidden = !shadow;
      if (!shadow) return;
      show(title, versionTag(shadow));
      // It may have ended since the pool was read, which the next poll shows.
      const comparison = await call("Admin/CompareRules", { name }).catch(() => undefined);
      if (comparison && comparison.shadow?.version === shadow?.version) show(figures, figuresOf(comparison));
    },
  };
}

/** @param {Answers["Admin/CompareRules"]} comparison */
function figuresOf({ live = {}, shadow = {}, startTime, missedTickets }) {
  const scope = `${plural(Number(shadow.tickets ?? 0), "arrival")} since ${date(startTime)}`;
  return [
    el("p", { class: "muted" }, `It matches a copy of the tickets, and no real one: ${scope}.`),
    rehearsalTable([live.version ? "In force" : "Baseline", live], ["Shadow", shadow]),
    missedTickets &&
      notice("warn", `Both missed ${plural(Number(missedTickets), "arrival")}, as they could not keep up.`),
  ];
}
