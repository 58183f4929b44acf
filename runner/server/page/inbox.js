// The tab of requests that wait for approval.

import { approvalCard, showCards } from "./approval.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { onRefresh, state } from "./state.js";

export function inboxView() {
  const title = h("h1", { tabindex: -1 }, "Approvals"), last = h("p", { class: "note" }), list = h("div", { class: "stack" });
  const empty = h("div", { class: "empty" }, icon("check"), h("h2", {}, "Nothing is waiting"), h("p", { class: "muted" }, "When an agent needs a person's yes, its request appears here."));
  const element = h("div", { class: "sheet narrow stack" }, title, last, list, empty);

  function update() {
    const hadFocus = list.contains(document.activeElement);
    showCards(list, state.approvals, (request) => approvalCard(request, (words) => fill(last, words)));
    empty.hidden = state.approvals.length > 0;
    // Not to the next card's button, where one more Enter would approve it unread.
    if (hadFocus && !list.contains(document.activeElement)) title.focus({ preventScroll: true });
  }

  onRefresh(element, update);
  update();
  return element;
}
