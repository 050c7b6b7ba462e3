// Uploading a rules module: a dry run first, and then the very same version for real, or as a shadow.

import { callWithText } from "../../../lib/api.js";
import { el, onSubmit, show } from "../../../lib/dom.js";
import { draftOf, setDraft } from "../../../lib/drafts.js";
import { count, plural, pretty } from "../../../lib/format.js";
import { parse } from "../../../lib/json.js";
import { badge, card, notice, unusedNotices } from "../../../lib/widgets.js";
import { matchCard } from "../../matches.js";
import { basisOf, Outcome, setUsable } from "../outcome.js";
import { rehearsalTable } from "../try-table.js";
import { logLines } from "./log.js";
import { findVersion, versionInWords } from "./versions.js";

/** @import { Match, Pool, PutRulesResponse } from "#api" */

/**
 * @typedef {object} Upload
 * @property {string} module
 * @property {string} label
 * @property {string} params
 * @property {string} [expectedVersion] An empty module means the one in force, which may change after the dry run.
 */

const SHOWN_MATCHES = 20;
const OVERTAKEN = "The pool's rules or settings have changed since the dry run. Make another.";

/** @type {Map<string, File>} The modules that are chosen and not yet deployed, by pool. */
const chosenFiles = new Map();

/**
 * @param {string} name
 * @param {() => Promise<void>} reload
 */
export function deployment(name, reload) {
  const draftKey = `rules ${name}`;
  const file = el("input", { type: "file", accept: ".wasm,application/wasm" });
  const label = el("input", { autocomplete: "off", spellcheck: "false" });
  const params = el("textarea", { rows: 4, spellcheck: "false", autocapitalize: "off", placeholder: "None" });
  const deploy = el("button", { type: "button", class: "primary" }, "Deploy");
  const [asShadow, discard] = ["Deploy as shadow", "Discard changes"].map((text) =>
    el("button", { type: "button" }, text),
  );
  const [outcome, trial, remark] = [
    new Outcome(reload),
    el("div"),
    el("div", { "aria-live": "polite", class: "remarks" }),
  ];
  const advice = el("p", { class: "help" });
  const form = el(
    "form",
    { class: "stack" },
    el("label", {}, "Module", file),
    el("label", {}, "Label", label),
    el("label", {}, "Parameters as JSON", params),
    advice,
    el("div", { class: "row" }, el("button", {}, "Dry run"), deploy, asShadow, discard),
    outcome.element,
    remark,
  );
  /** @type {Pool} */
  let pool = { name };
  /** @type {{upload: Upload, basis: string} | undefined} What passed the last dry run. */
  let tried;
  let edits = 0;

  function draw() {
    const [draft, chosen] = [draftOf(draftKey), chosenFiles.get(name)];
    const inForce = findVersion(pool.rules, pool.rules?.version);
    const paramsInForce = inForce?.params == null ? "" : pretty(inForce.params);
    if (params.value !== (draft?.params ?? paramsInForce)) params.value = draft?.params ?? paramsInForce;
    if (label.value !== (draft?.label ?? "")) label.value = draft?.label ?? "";
    label.placeholder = chosen?.name ?? inForce?.label ?? "The file's name";
    file.required = !inForce;
    const isInherited = chosen && paramsInForce && params.value === paramsInForce;
    show(
      advice,
      inForce && !chosen && "With no file, the module in force stays. ",
      isInherited
        ? "These parameters are those of the version in force. Clear them to give none. "
        : "Empty parameters mean none. ",
      "A dry run changes nothing, and comes first. A shadow matches only a copy of the tickets",
      pool.rules?.shadow ? ", and replaces the present one." : ".",
    );
    setUsable(deploy, tried !== undefined);
    setUsable(asShadow, tried !== undefined);
    discard.hidden = !draft && !chosen;
  }

  function forgetTrial() {
    tried = undefined;
    show(trial);
    show(remark);
    draw();
  }

  function empty() {
    setDraft(draftKey, undefined);
    chosenFiles.delete(name);
    file.value = "";
    edits += 1;
    forgetTrial();
  }

  /** @param {{shadow: boolean}} how */
  async function deployTried({ shadow }) {
    if (!tried) return;
    const [{ upload }, editsBefore] = [tried, edits];
    await outcome.run("Deploying…", async () => {
      const { version } = await put(name, upload, { shadow });
      if (edits === editsBefore) empty();
      const title = `Version ${versionInWords({ version, label: upload.label })}`;
      if (shadow)
        return { text: `${title} is the shadow version.`, holds: ({ rules }) => rules?.shadow?.version === version };
      return { text: `${title} is deployed.`, holds: ({ rules }) => rules?.version === version };
    });
  }

  form.addEventListener("input", ({ target }) => {
    if (target !== file)
      setDraft(draftKey, {
        ...draftOf(draftKey),
        ...(target === label ? { label: label.value } : { params: params.value }),
      });
    else if (file.files?.[0]) chosenFiles.set(name, file.files[0]);
    else chosenFiles.delete(name);
    edits += 1;
    outcome.clear();
    forgetTrial();
  });
  onSubmit(form, () =>
    outcome.run("Compiling the module and trying it…", async () => {
      forgetTrial();
      const [editsBefore, basis, chosen] = [edits, basisOf(pool), chosenFiles.get(name)];
      const upload = {
        params: params.value,
        label: label.value.trim() || (chosen?.name ?? ""),
        module: await base64(chosen),
      };
      const result = await put(name, upload, { dryRun: true });
      if (edits !== editsBefore) return undefined;
      tried = { upload: { ...upload, expectedVersion: result.version }, basis };
      show(trial, comparison(result));
      draw();
      return { text: `Version ${result.version} passed its dry run.`, holds: (now) => basisOf(now) === basis };
    }),
  );
  deploy.addEventListener("click", () => deployTried({ shadow: false }));
  asShadow.addEventListener("click", () => deployTried({ shadow: true }));
  discard.addEventListener("click", () => {
    empty();
    outcome.clear();
    file.focus();
  });

  const chosen = chosenFiles.get(name);
  if (chosen) {
    const transfer = new DataTransfer();
    transfer.items.add(chosen);
    file.files = transfer.files;
  }
  draw();

  return {
    form: card("Deploy a version", undefined, form),
    trial,
    /** @param {Pool} latest */
    refresh(latest) {
      pool = latest;
      outcome.refresh(pool);
      if (tried && tried.basis !== basisOf(pool) && !outcome.isBusy) {
        forgetTrial();
        show(remark, notice("warn", OVERTAKEN));
      }
      draw();
    },
  };
}

/**
 * @param {string} pool
 * @param {Upload} upload
 * @param {{dryRun?: boolean, shadow?: boolean}} how
 * @returns {Promise<PutRulesResponse>}
 */
function put(pool, { params, ...upload }, how) {
  // Parameters that are left out would stay as they are, and null means none.
  return callWithText(
    "Admin/PutRules",
    { pool, ...upload, ...how },
    "params",
    parse(params) === null ? "null" : params,
  );
}

/**
 * @param {File | undefined} file
 * @returns {Promise<string>}
 */
async function base64(file) {
  if (!file) return "";
  // The server would take an empty module to mean the one in force.
  if (file.size === 0) throw new DOMException(`${file.name} is empty.`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1]);
    reader.onerror = () => reject(new DOMException(`${file.name} cannot be read. If it has changed, choose it again.`));
    reader.readAsDataURL(file);
  });
}

/** @param {PutRulesResponse} trial */
function comparison({
  version,
  hooks = [],
  triedTickets = 0,
  matches = [],
  currentMatches = [],
  logs,
  replay,
  currentReplay,
  unused,
}) {
  const scope = triedTickets
    ? `What each version makes of the ${plural(triedTickets, "longest-waiting ticket")}.`
    : `No tickets are waiting${replay ? "" : ", so this shows only that the module starts and takes its parameters"}.`;
  const sides = [side("Version in force", currentMatches, matches), side("New version", matches, currentMatches)];
  return card(
    "Dry run",
    el(
      "div",
      { class: "row" },
      el("code", {}, version),
      hooks.map((hook) => badge("accent", hook)),
    ),
    unusedNotices(unused),
    replay && el("h3", {}, `A replay of ${plural(Number(replay.tickets ?? 0), "recent ticket")}`),
    replay && rehearsalTable(["In force", currentReplay ?? {}], ["New", replay]),
    el("p", { class: "muted" }, scope),
    triedTickets > 0 && el("div", { class: "columns" }, sides),
    logs && el("div", { class: "log", tabindex: 0 }, logLines(logs)),
  );
}

/**
 * One version's matches, those that the other does not make first.
 * @param {string} title
 * @param {Match[]} matches
 * @param {Match[]} others
 */
function side(title, matches, others) {
  const common = new Set(others.map(lineup));
  const own = matches.filter((match) => !common.has(lineup(match)));
  const shown = [...own, ...matches.filter((match) => common.has(lineup(match)))].slice(0, SHOWN_MATCHES);
  const tickets = matches.reduce((sum, { ticketIds = [] }) => sum + ticketIds.length, 0);
  const totals = `${plural(matches.length, "match", "matches")} of ${plural(tickets, "ticket")}`;
  return el(
    "section",
    { class: "card stack", "aria-label": title },
    el("div", { class: "row spread" }, el("h3", {}, title), el("span", { class: "muted" }, totals)),
    el(
      "div",
      { class: "matches" },
      shown.map((match) => matchCard(match, [own.includes(match) && badge("warn", "differs")])),
    ),
    matches.length > shown.length && el("p", { class: "muted" }, `And ${count(matches.length - shown.length)} more.`),
  );
}

/**
 * What makes two matches the same game, whichever version formed them and in whatever order.
 * @param {Match} match
 */
function lineup({ ticketIds = [], teams = [], attributes }) {
  const seats = teams.map(({ players = [] }) => players.map(({ id, role }) => JSON.stringify([id, role])).sort());
  return JSON.stringify([ticketIds.toSorted(), seats, attributes]);
}
