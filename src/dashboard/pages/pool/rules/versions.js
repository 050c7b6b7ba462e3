// How a rules version is named.

import { el } from "../../../lib/dom.js";
import { named } from "../../../lib/widgets.js";

/** @import { RulesStatus } from "#api" */

/** @typedef {{version?: string, label?: string}} Named */

/** @param {Named} version */
export const versionInWords = ({ version, label }) => (label ? `${version} (${label})` : (version ?? ""));

/** @param {Named} version */
export const versionTag = ({ version, label }) =>
  el("span", { class: "row" }, label && el("b", {}, named(label)), el("code", {}, version));

/**
 * @param {RulesStatus | undefined} rules
 * @param {string | undefined} version
 */
export const findVersion = (rules, version) => rules?.history?.find((known) => known.version === version);
