// Editing a pool's settings, and creating a pool.

import { call, callWithText, Refusal } from "./api.js";
import { confirmed } from "./dialogs.js";
import { el, onSubmit, show } from "./dom.js";
import { pretty } from "./format.js";
import { address, attempt, card, notice } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Page } from "./main.js" */
/** @import { PoolSettings } from "./messages.js" */
/** @import { Tab } from "./pool.js" */

const ALREADY_EXISTS = 6;
const IN_FORCE = {
  SOURCE_FILE: "The settings of config.json are in force.",
  SOURCE_ADMIN: "An edit's settings are in force. They override config.json until you revert them.",
  SOURCE_DEFAULT: "This pool is not listed, so the defaultPool settings of config.json are in force.",
};
const COMMON_KEYS = [
  ['"matchSize": 4', "Players in a match without teams."],
  ['"teams": [{"count": 2, "size": 5, "roles": {"tank": 1}}]', "Teams, and the seats kept for roles."],
  ['"strategy": "balanced"', "Or queueOrder, the default, or lookAhead."],
  ['"requirements": [{"attribute": "skill", "within": 200}]', "What every pair of tickets must meet."],
  ['"affinities": [{"attribute": "skill", "margin": 500}]', "How candidates are ranked."],
  ['"gatherSeconds": 2', "How long arrivals gather before a round."],
  ['"maxLatencyMs": 80', "Every player must reach the region this fast."],
];

/**
 * Edits not yet saved, by pool, each with the settings that it started from. They outlive a visit to another page.
 * @type {Map<string, {base: string, text: string}>}
 */
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

/**
 * @param {string} name
 * @param {() => Promise<void>} reload
 * @returns {Tab}
 */
export function settingsTab(name, reload) {
  const [source, conflict, outcome] = [el("div"), el("div"), el("div", { role: "status" })];
  const text = editor();
  const save = el("button", { class: "primary" }, "Save");
  const discard = el("button", { type: "button" }, "Discard changes");
  const revert = el("button", { type: "button", hidden: true }, "Revert to config.json");
  const form = editorForm([el("label", {}, "Settings as JSON", text)], [save, discard], [conflict, outcome]);
  let inForce = "";

  function draw() {
    const draft = drafts.get(name);
    if (text.value !== (draft?.text ?? inForce)) text.value = draft?.text ?? inForce;
    save.disabled = discard.disabled = !draft;
    const overtaken = draft && draft.base !== inForce && !outcome.dataset.busy;
    show(conflict, overtaken && notice("warn", "The settings have changed since you began. Saving replaces them."));
  }

  text.addEventListener("input", () => {
    if (text.value === inForce) drafts.delete(name);
    else drafts.set(name, { base: drafts.get(name)?.base ?? inForce, text: text.value });
    if (outcome.querySelector(".good")) show(outcome);
    draw();
  });
  discard.addEventListener("click", () => {
    drafts.delete(name);
    show(outcome);
    draw();
    text.focus();
  });
  onSubmit(form, () =>
    attempt(outcome, "Saving…", async () => {
      const sent = text.value;
      inForce = editable((await callWithText("Admin/PutPool", { name }, "settings", sent)).settings);
      // What was typed during the call is a new draft.
      if (text.value === sent) drafts.delete(name);
      else drafts.set(name, { base: inForce, text: text.value });
      await reload();
      return "Saved. Waiting tickets keep their places.";
    }),
  );
  revert.addEventListener("click", async () => {
    const consequence =
      "This drops the settings and the rules that were set here or through the Admin service. " +
      "If config.json does not list the pool, its defaultPool applies, or the pool is removed.";
    if (!(await confirmed("Revert to config.json?", consequence, "Revert"))) return;
    await attempt(outcome, "Reverting…", async () => {
      await call("Admin/DeletePool", { name });
      drafts.delete(name);
      await reload();
      return "Reverted.";
    });
  });

  return {
    element: card("Settings", revert, source, form),
    refresh(pool) {
      inForce = editable(pool.settings);
      const edited = pool.source === "SOURCE_ADMIN";
      revert.hidden = !edited && pool.rules?.source !== "SOURCE_ADMIN";
      show(source, notice(edited ? "warn" : "plain", IN_FORCE[pool.source ?? "SOURCE_DEFAULT"]));
      draw();
    },
  };
}

/** @returns {Page} */
export function newPoolPage() {
  const [nameField, text] = [el("input", { required: true, autocomplete: "off", spellcheck: "false" }), editor()];
  const outcome = el("div", { role: "status" });
  const form = editorForm(
    [el("label", {}, "Name", nameField), el("label", {}, "Settings as JSON", text)],
    [el("button", { class: "primary" }, "Create pool"), el("a", { class: "button", href: "#/" }, "Cancel")],
    [outcome],
  );
  text.value = pretty({ teams: [{ count: 2, size: 4 }], affinities: [{ attribute: "skill", margin: 500 }] });
  onSubmit(form, () =>
    attempt(outcome, "Creating…", async () => {
      const name = nameField.value.trim();
      // PutPool would replace the settings of a pool that exists.
      const { pools = [] } = await call("Admin/ListPools");
      if (pools.some((pool) => pool.name === name && pool.source !== "SOURCE_DEFAULT")) {
        throw new Refusal(ALREADY_EXISTS, "A pool of this name exists. Open it to edit its settings.");
      }
      await callWithText("Admin/PutPool", { name }, "settings", text.value);
      location.hash = address("pool", { name });
      return "";
    }),
  );
  const element = el("div", { class: "stack" }, el("h1", {}, "New pool"), el("div", { class: "card" }, form));
  return { title: "New pool", element };
}

/**
 * Settings as the editor shows them. The module and its parameters are left to the Rules tab.
 * @param {PoolSettings | undefined} settings
 */
const editable = (settings) => pretty({ ...settings, rules: undefined, rulesParams: undefined });

const editor = () => el("textarea", { rows: 22, spellcheck: "false", autocapitalize: "off", wrap: "off" });

/**
 * @param {Child[]} fields
 * @param {Child[]} buttons
 * @param {Child[]} messages What stands beside the editor, above the list of keys.
 */
function editorForm(fields, buttons, messages) {
  const keys = COMMON_KEYS.flatMap(([key, meaning]) => [el("dt", {}, el("code", {}, key)), el("dd", {}, meaning)]);
  return el(
    "form",
    { class: "columns" },
    el("div", { class: "stack" }, fields, el("div", { class: "row" }, buttons)),
    el("div", { class: "stack" }, messages, el("h3", {}, "Common keys"), el("dl", { class: "keys" }, keys)),
  );
}
