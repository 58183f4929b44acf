// The Tools tab: what the agent can do, and what it may spend.

import { h } from "../../dom.js";
import { pointerReleased } from "../pointer.js";
import { hint } from "./fields.js";
import { limitsCard, showPriceIfNeeded } from "./limits.js";
import { toolList } from "./list.js";
import { mountView } from "./view.js";

/** @param {HTMLElement} container @param {import("../session.js").Studio} studio */
export async function mountTools(container, studio) {
  const { element } = await mountView(container, studio, (view) => [
    limitsCard(view),
    h(
      "section",
      { class: "card stack" },
      h("h2", {}, "Tools"),
      hint("What the agent can do besides talk."),
      toolList(view, []),
    ),
  ]);
  studio.on("checked", () => pointerReleased().then(() => showPriceIfNeeded(element, studio)));
}
