// A conversation, or a group of like questions, as a row of the list.

import { path } from "../api.js";
import { h } from "../dom.js";
import { state } from "../state.js";
import { cost, count, when } from "../wording.js";
import { agentOf, badge, customerOf, stateBadge } from "./labels.js";

/** @import { Child } from "../dom.js" */
/** @import { Group, Question, Summary } from "./types.js" */

/**
 * @param {Summary} one
 * @param {string} filter
 */
export function row(one, filter) {
  const time = filter === "waiting" && one.since ? `since ${when(one.since)}` : one.updatedAt && when(one.updatedAt);
  const facts = [customerOf(one), state.agents.length > 1 && agentOf(one), time, cost(one)];
  return h(
    "li",
    {},
    h(
      "a",
      { href: path`#/conversations/${one.id}` + (one.position ? `/${one.position}` : ""), "data-id": one.id },
      h("span", { class: "title", dir: "auto" }, one.title || "No words"),
      " ",
      h("span", { class: "muted small" }, facts.filter(Boolean).join(" · ")),
      " ",
      h(
        "span",
        { class: "row" },
        stateBadge(one),
        one.needsApproval && badge("warn", "Needs approval"),
        one.address && badge("", "Left an address"),
        one.thumbsDown && badge("danger", "Thumbs down"),
        one.foundNothing && badge("", "Found nothing"),
      ),
    ),
  );
}

/** @param {Group} group */
export function groupRow(group) {
  /** @type {(one: Question, ...more: Child[]) => HTMLElement} */
  const link = (one, ...more) =>
    h(
      "a",
      { href: path`#/conversations/${one.id}/${one.position}`, "data-id": one.id },
      h("span", { class: "title", dir: "auto" }, one.text),
      " ",
      h("span", { class: "muted small" }, state.agents.length > 1 && `${agentOf(group)} · `, when(one.sentAt)),
      " ",
      more,
    );
  const [first, ...rest] = group.questions;
  const times = badge(
    group.count > 1 ? "warn" : "",
    group.count > 1 ? `Asked ${count(group.count, "time")}` : "Asked once",
  );
  return h(
    "li",
    {},
    link(first, h("span", { class: "row" }, times, group.corrected && badge("good", "Corrected"))),
    rest.length > 0 &&
      h(
        "details",
        { "data-key": `${first.id}/${first.position}` },
        h("summary", { class: "muted small" }, "Like questions"),
        h(
          "ul",
          {},
          rest.map((one) => h("li", {}, link(one))),
        ),
      ),
  );
}
