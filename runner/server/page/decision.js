// A decision on a request for approval: who made it, and what came of it.

import { h } from "./dom.js";
import { valueView } from "./values.js";
import { label, when } from "./wording.js";

const NAMELESS = { owner: "the owner", file: "the agent's file", judge: "a model as judge", handler: "the approval service" };
const SOURCES = { page: "on the page", api: "through the API", "command line": "on the command line", terminal: "at a terminal", python: "from Python", handler: "through the approval service" };
const OUTCOMES = {
  done: ["good", "Done", "It was carried out."],
  failed: ["danger", "Failed", ""],
  unknown: ["warn", "Unknown", "It may or may not have happened. Check before anyone tries again."],
  pending: ["", "Not finished", "It has not been carried out to the end yet."],
};

export function verdictOf({ decision, decidedBy, decidedVia }) {
  if (decision.timedOut) return "Nobody decided in time";
  if (decidedVia === "withdrawal") return "Withdrawn";
  const who = decision.by || NAMELESS[decidedBy] || decidedBy;
  const verb = !decision.approved ? "Rejected" : Object.keys(decision.modifications).length ? "Approved with changes" : "Approved";
  return who ? `${verb} by ${who}` : verb;
}

export function decisionView(request) {
  const { decision, decidedAt, decidedVia, automatic, outcome, outcomeDetail, details } = request;
  const source = automatic ? "automatically" : decidedVia && (SOURCES[decidedVia] ?? `in ${label(decidedVia)}`);
  const { toolArgs, output, instructions } = decision.modifications ?? {}, edit = toolArgs ?? output ?? instructions;
  const [tone, badge, words] = OUTCOMES[outcome] ?? [];
  return h("div", { class: "stack tight decision" },
    h("p", {}, h("strong", {}, verdictOf(request)), h("span", { class: "muted small" }, ` · ${[when(decidedAt), source].filter(Boolean).join(" · ")}`)),
    decision.reason ? h("p", { class: "verbatim" }, `Reason: ${decision.reason}`) : null,
    decision.approved && edit != null && [h("p", { class: "muted small" }, instructions ? "Added:" : "Changed to:"), h("div", { class: "asked" }, valueView(edit, details.parameters))],
    outcome ? h("p", { class: "outcome" }, h("span", { class: `badge ${tone}` }, badge), " ", [words, outcomeDetail].filter(Boolean).join(" ")) : null);
}
