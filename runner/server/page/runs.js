// The tab of runs and spend.

import { api } from "./api.js";
import { changeDetector } from "./changes.js";
import { columnChart, rowChart } from "./charts.js";
import { fill, h } from "./dom.js";
import { runsTable } from "./runs-table.js";
import { agentName, onRefresh, state } from "./state.js";
import { cost, count, number } from "./wording.js";

/** @import { Run } from "./runs-table.js" */
/** @import { Spend } from "./wording.js" */
/** @typedef {Spend & {day: string, agent: string, model: string, calls: number, totalTokens: number, cacheSavedUSD?: number}} UsageRow */
/** @typedef {{since: string, days: number, rows: UsageRow[]}} Usage */

const WHO_CAN_READ =
  "Other people's messages are not shown here. Approvers see the message behind each request. The owner's token can read any run's result, which is noted in the audit trail, and whoever has the project's folder can read everything.";

/** @param {UsageRow[]} rows */
function total(rows) {
  const sum = (/** @type {"calls" | "totalTokens" | "costUSD" | "cacheSavedUSD"} */ name) =>
    rows.reduce((sum, row) => sum + (row[name] ?? 0), 0);
  return {
    calls: sum("calls"),
    tokens: sum("totalTokens"),
    costUSD: sum("costUSD"),
    cacheSavedUSD: sum("cacheSavedUSD"),
    costIsFloor: rows.some((row) => row.costUSD == null || row.costIsFloor),
  };
}

/** @type {Record<string, (sum: ReturnType<typeof total>) => {value: number | null, words: string}>} */
const MEASURES = {
  Cost: (sum) => ({ value: sum.costIsFloor && !sum.costUSD ? null : sum.costUSD, words: cost(sum) }),
  Tokens: (sum) => ({ value: sum.tokens, words: count(sum.tokens, "token") }),
};

/**
 * @param {Usage} usage
 * @param {string} measure
 */
function charts({ since, days, rows }, measure) {
  /** @type {(name: string, belongs: (row: UsageRow) => boolean) => import("./charts.js").Bar} */
  const bar = (name, belongs) => ({ name, ...MEASURES[measure](total(rows.filter(belongs))) });
  /** @type {(key: "agent" | "model", nameOf?: (id: string) => string) => HTMLElement} */
  const by = (key, nameOf = String) =>
    rowChart([...new Set(rows.map((row) => row[key]))].map((one) => bar(nameOf(one), (row) => row[key] === one)));
  const daily = Array.from({ length: days }, (_, at) => new Date(Date.parse(since) + at * 86_400_000)).map((day) =>
    bar(
      day.toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" }),
      (row) => row.day === day.toISOString().slice(0, 10),
    ),
  );
  /** @type {(title: string, chart: HTMLElement) => HTMLElement} */
  const card = (title, chart) => h("section", { class: "card stack" }, h("h2", {}, `${measure} ${title}`), chart);
  return [
    card("by day", columnChart(`${measure} by day`, daily)),
    card("by agent", by("agent", agentName)),
    card("by model", by("model")),
  ];
}

/**
 * @param {Usage} usage
 * @param {Run[]} runs
 * @param {{measure?: string}} chosen
 */
function report(usage, runs, chosen) {
  const heading = h(
    "div",
    {},
    h("h1", {}, "Runs and spend"),
    h("p", { class: "muted" }, `${state.me?.user ? "Your" : "Everyone's"} use in the last ${usage.days} days`),
  );
  if (!runs.length && !usage.rows.length) {
    return [
      heading,
      h(
        "div",
        { class: "empty" },
        h("h2", {}, "No runs yet"),
        h("p", { class: "muted" }, "Each message to an agent is one run."),
      ),
    ];
  }
  const sum = total(usage.rows),
    drawn = h("div", { class: "charts" });
  const unpriced = [...new Set(usage.rows.filter((row) => row.costUSD == null).map((row) => row.model))];
  const buttons = Object.keys(MEASURES).map((name) =>
    h(
      "button",
      {
        class: "button quiet",
        onclick: () => {
          chosen.measure = name;
          draw(name);
        },
      },
      name,
    ),
  );

  /** @param {string} measure */
  function draw(measure) {
    for (const button of buttons) button.setAttribute("aria-pressed", String(button.textContent === measure));
    fill(drawn, charts(usage, measure));
  }

  draw(chosen.measure ?? (sum.costUSD ? "Cost" : "Tokens"));
  const figures = Object.entries({ Spend: cost(sum), Tokens: number(sum.tokens), "Model calls": number(sum.calls) });
  return [
    h(
      "div",
      { class: "row spread" },
      heading,
      h("div", { class: "switch", role: "group", "aria-label": "Charts show" }, buttons),
    ),
    h(
      "dl",
      { class: "figures" },
      figures.map(([name, value]) =>
        h("div", { class: "card" }, h("dt", { class: "muted small" }, name), h("dd", {}, value)),
      ),
    ),
    sum.cacheSavedUSD > 0 &&
      h("p", { class: "muted" }, `The providers' caches saved ${cost({ costUSD: sum.cacheSavedUSD })}.`),
    unpriced.length > 0 &&
      h(
        "p",
        { class: "note" },
        `No price is known for ${unpriced.join(", ")}. Give one with “price” in the agent's file.`,
      ),
    drawn,
    h(
      "section",
      { class: "card stack" },
      h("h2", {}, "Latest runs"),
      h("p", { class: "muted small" }, WHO_CAN_READ),
      runsTable(runs),
    ),
  ];
}

export async function runsView() {
  const view = h("div", { class: "sheet stack" }),
    chosen = {};
  const controls = () => [.../** @type {NodeListOf<HTMLElement>} */ (view.querySelectorAll("button, .scrolls"))];
  const hasChanged = changeDetector();

  async function update() {
    const found = /** @type {[Usage, Run[]]} */ (
      await Promise.all([api("GET", "/api/usage"), api("GET", "/api/runs")])
    );
    if (!hasChanged(found)) return;
    // New figures must not cost the reader their place.
    const focused = controls().indexOf(/** @type {HTMLElement} */ (document.activeElement));
    const scrollers = () => [view.parentElement, view.querySelector(".scrolls")];
    const places = scrollers().map((one) => ({ left: one?.scrollLeft, top: one?.scrollTop }));
    fill(view, report(...found, chosen));
    for (const [at, one] of scrollers().entries()) one?.scrollTo(places[at]);
    controls()[focused]?.focus({ preventScroll: true });
  }

  await update();
  onRefresh(view, update);
  return view;
}
