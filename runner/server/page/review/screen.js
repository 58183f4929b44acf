// The Conversations tab: figures and the list at the side, and the open conversation beside them.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { onRefresh, state } from "../state.js";
import { cost, number } from "../wording.js";
import { listView } from "./list.js";
import { transcriptView } from "./transcript.js";

/** @typedef {{days: number, conversations: number, settled: number, costUSD: number, costIsFloor: boolean}} Figures */

const FIGURES_MS = 15_000;
// Opening a conversation must not cost the reader their search, or their place in the list.
/** @type {ReturnType<typeof listView> & {owner: unknown} | undefined} */
let list;

function figuresView() {
  const element = h("div", { class: "stack" });
  let askedAt = 0;

  async function update() {
    if (Date.now() - askedAt < FIGURES_MS) return;
    askedAt = Date.now();
    const { days, conversations, settled, costUSD, costIsFloor } = /** @type {Figures} */ (
      await api("GET", "/api/review/figures")
    );
    const figures = {
      Conversations: number(conversations),
      "Settled without a person": `${number(settled)} (${Math.round((100 * settled) / conversations)}%)`,
      "Average cost": cost({ costUSD: costUSD / conversations, costIsFloor }),
    };
    fill(
      element,
      conversations > 0 && [
        h(
          "dl",
          { class: "figures" },
          Object.entries(figures).map(([name, value]) =>
            h("div", { class: "card" }, h("dt", { class: "muted small" }, name), h("dd", {}, value)),
          ),
        ),
        h("p", { class: "muted small" }, `In the last ${days} days.`),
      ],
    );
  }

  onRefresh(element, update);
  // The next regular refresh reports a request that fails.
  update().catch((error) => "status" in error || Promise.reject(error));
  return element;
}

function overview() {
  return h(
    "div",
    { class: "overview sheet narrow stack" },
    figuresView(),
    h(
      "p",
      { class: "muted about" },
      "Conversations from your website are here, and any that were handed over to a person. Colleagues' own chats stay private, unless the agent's file says otherwise.",
    ),
  );
}

/**
 * @param {HTMLElement} into
 * @param {string} [id]
 * @param {string} [position]
 */
export function mountConversations(into, id, position) {
  if (!list || list.owner !== state.me) list = Object.assign(listView(), { owner: state.me });
  into.append(
    h(
      "div",
      { class: `review ${id ? "has-open" : ""}` },
      list.element,
      id ? transcriptView(id, Number(position)) : overview(),
    ),
  );
  list.show(id);
}
