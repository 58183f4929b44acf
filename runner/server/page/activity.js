// What an agent did on the way to its answer: the tools it used, and the seats that worked.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { valueView } from "./values.js";
import { label } from "./wording.js";

const STATES = {
  busy: ["clock", "working"],
  done: ["check", "done"],
  failed: ["close", "did not succeed"],
  rejected: ["close", "not approved"],
  waiting: ["clock", "waiting"],
  left: ["close", "not finished"],
  unknown: ["clock", "may or may not have happened"],
};

function stateOf(call, otherwise) {
  if (call.outcome) return call.outcome;
  if (call.status) return { completed: "done", waiting: "waiting", aborted: "left" }[call.status] ?? "failed";
  if (String(call.error).startsWith("Not run: it was not approved.")) return "rejected";
  return "error" in call ? "failed" : "result" in call ? "done" : otherwise;
}

/** Only someone who may approve is sent the details. */
function draw(row, call, state) {
  const [mark, words] = STATES[state];
  const name = call.name ? [call.agent, label(call.name)].filter(Boolean).join(": ") : label(call.agent);
  const line = [icon(mark), h("span", {}, name), h("span", { class: state === "done" && !call.isWrite ? "unseen" : "" }, ` · ${words}`)];
  const details = Object.entries({ Given: call.args ?? call.input, Result: call.result ?? call.output, Problem: call.args && call.error }).filter(([, value]) => value != null);
  const body = h("div", { class: "detail" });
  const ontoggle = () => fill(body, valueView(Object.fromEntries(details)));
  row.className = state;
  return fill(row, details.length ? h("details", { ontoggle }, h("summary", { class: "step" }, line), body) : h("div", { class: "step" }, line));
}

export function activityView() {
  const element = h("ul", { class: "activity", "aria-label": "Steps" });
  let open = [], steps = [], isFromResult = false;

  function handleEvent(event) {
    const isSeat = "parent" in event && event.type.startsWith("agent-");
    if (!isSeat && !event.type.startsWith("tool-")) return;
    const key = JSON.stringify([event.agent, isSeat ? event.parent : event.id]);
    if (["tool-call", "agent-start"].includes(event.type)) {
      open.push({ key, call: event, row: element.appendChild(draw(h("li"), event, "busy")) });
      steps.push(open.at(-1));
    } else {
      const step = open.find((one) => one.key === key);
      if (step) draw(step.row, { ...step.call, ...event }, stateOf(event, "done"));
      open = open.filter((one) => one !== step);
    }
  }

  function settle({ status, agentCalls = [], toolCalls = [], writes = [] }) {
    const unfinished = ["waiting", "running"].includes(status) ? "waiting" : "left";
    // A past turn had no events, and nor has the rest of one that waited.
    if (isFromResult || !element.firstChild) {
      steps = [...agentCalls, ...toolCalls].map((call) => ({ call, row: draw(h("li"), call, stateOf(call, unfinished)) }));
      fill(element, steps.map(({ row }) => row));
    }
    for (const { row, call } of open) draw(row, call, unfinished);
    // The record of writes has the last word, and has those of seats too.
    for (const write of writes) {
      const isIts = ({ call }) => call.id === write.id && call.name === write.name;
      const step = steps.find((one) => isIts(one) && one.call.agent === write.agent) ?? steps.find(isIts);
      const state = status === "running" && write.outcome === "unknown" ? "busy" : write.outcome;
      draw(step?.row ?? element.appendChild(h("li")), { ...write, isWrite: true }, state);
      steps = steps.filter((one) => one !== step);
    }
    [open, steps, isFromResult] = [[], [], true];
  }

  return { element, handleEvent, settle, remark: (text) => element.insertBefore(h("li", { class: "remark" }, text), open.at(-1)?.row ?? null) };
}
