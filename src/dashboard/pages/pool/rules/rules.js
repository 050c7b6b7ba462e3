// A pool's rules: the version in force, its hooks and log, and the versions before it.

import { call } from "../../../lib/api.js";
import { confirmed } from "../../../lib/dialogs.js";
import { el, onAction, show } from "../../../lib/dom.js";
import { count, date, duration, json, NONE, plural } from "../../../lib/format.js";
import { badge, card, empty, named, notice, sourceBadge, table } from "../../../lib/widgets.js";
import { Outcome } from "../outcome.js";
import { deployment } from "./deploy.js";
import { logLines } from "./log.js";
import { shadowVersion } from "./shadow.js";
import { findVersion, versionInWords, versionTag } from "./versions.js";

/** @import { Pool, RulesStatus } from "#api" */

/** What RollBackRules takes as the version, to leave the pool without a module. */
const BASELINE = "baseline";

/**
 * @param {string} name
 * @param {() => Promise<void>} reload
 */
export function rulesTab(name, reload) {
  const [state, history, log] = [el("div", { class: "stack" }), el("div"), el("div", { class: "log", tabindex: 0 })];
  const [outcome, deploy, shadow] = [new Outcome(reload), deployment(name, reload), shadowVersion(name, reload)];
  const toBaseline = el("button", { type: "button", "data-roll-back": BASELINE }, "Roll back to the baseline");
  const [historyCard, logCard] = [card("History", toBaseline, outcome.element, history), card("Log", undefined, log)];
  /** @type {RulesStatus} */
  let status = {};

  onAction(historyCard, "roll-back", async (version) => {
    const target =
      version === BASELINE ? "the baseline" : `version ${versionInWords(findVersion(status, version) ?? { version })}`;
    const consequence = `From the next round, ${target} is in force. The settings and the waiting tickets stay.`;
    if (!(await confirmed("Roll back the rules?", consequence, "Roll back"))) return;
    await outcome.run("Rolling back…", async () => {
      await call("Admin/RollBackRules", { pool: name, version });
      return { text: `Rolled back to ${target}.`, holds: ({ rules }) => (rules?.version ?? BASELINE) === version };
    });
    outcome.focus();
  });

  return {
    element: el(
      "div",
      { class: "stack" },
      el(
        "div",
        { class: "columns" },
        el("div", { class: "stack" }, card("In force", undefined, state), logCard),
        deploy.form,
      ),
      deploy.trial,
      shadow.elements,
      historyCard,
    ),
    /** @param {Pool} pool */
    async refresh(pool) {
      const { rules = {}, settings } = pool;
      status = rules;
      outcome.refresh(pool);
      show(state, stateOf(rules));
      show(history, historyTable(rules));
      historyCard.hidden = !rules.history;
      // Rules that config.json calls for can be dropped only there.
      toBaseline.hidden = rules.source !== "SOURCE_ADMIN" || Boolean(settings?.rules);
      logCard.hidden = !rules.version && !rules.logs;
      // The log follows its newest line, unless the operator has scrolled up to read.
      const following = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
      show(log, rules.logs ? logLines(rules.logs) : el("span", { class: "muted" }, "The module has logged nothing."));
      if (following) log.scrollTop = log.scrollHeight;
      deploy.refresh(pool);
      await shadow.refresh(pool);
    },
  };
}

/** @param {RulesStatus} rules */
function stateOf(rules) {
  const { version, source, runningVersion, lastError, holdReason, heldTickets = 0, hooks } = rules;
  const lagging = runningVersion && runningVersion !== version;
  return [
    version
      ? el(
          "div",
          { class: "row in-force" },
          versionTag(findVersion(rules, version) ?? { version }),
          sourceBadge(source),
        )
      : empty("The baseline", "No module overrides this pool's matching."),
    holdReason && notice("bad", el("strong", {}, "Matching is on hold"), named(holdReason)),
    lagging &&
      notice(
        "warn",
        `Matchmakers still run ${versionInWords(findVersion(rules, runningVersion) ?? { version: runningVersion })}.`,
      ),
    lastError && notice("bad", el("strong", {}, `Last error, ${date(lastError.time)}`), named(lastError.text ?? "")),
    heldTickets > 0 && notice("warn", `${plural(heldTickets, "ticket")} set aside, because hooks fail on them.`),
    hooks ? hookTable(hooks) : version && el("p", { class: "muted" }, "No hook has been called yet."),
  ];
}

/** @param {NonNullable<RulesStatus["hooks"]>} hooks */
function hookTable(hooks) {
  return table(
    [
      { title: "Hook", cell: ({ hook }) => el("code", {}, hook) },
      { title: "Calls", look: "number", cell: ({ calls }) => count(calls) },
      { title: "Failures", look: "number", cell: ({ failures }) => (failures ? badge("bad", count(failures)) : "0") },
      {
        title: "Mean",
        look: "number",
        cell: ({ calls, totalSeconds = 0 }) => (calls ? duration(totalSeconds / Number(calls)) : NONE),
      },
      { title: "Longest", look: "number", cell: ({ longestSeconds }) => duration(longestSeconds) },
    ],
    hooks,
  );
}

/** @param {RulesStatus} rules */
function historyTable({ history = [], version: inForce }) {
  const rollBack = (/** @type {string} */ version) =>
    el("button", { type: "button", "data-roll-back": version, "aria-label": `Roll back to ${version}` }, "Roll back");
  return table(
    [
      { title: "Version", cell: versionTag },
      { title: "Deployed", look: "wide", cell: ({ createTime }) => date(createTime) },
      {
        title: "Module",
        look: "wide",
        cell: ({ moduleSha256 }) => el("code", { title: `SHA-256 ${moduleSha256}` }, moduleSha256.slice(0, 12)),
      },
      {
        title: "Parameters",
        cell: ({ params }) => (params == null ? NONE : el("code", { class: "params" }, json(params))),
      },
      {
        title: "State",
        look: "number",
        cell: ({ version }) => (version === inForce ? badge("good", "in force") : rollBack(version)),
      },
    ],
    history,
  );
}
