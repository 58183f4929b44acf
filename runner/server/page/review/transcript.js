// One conversation as staff see it, kept fresh, with the box to answer in.

import { api, path } from "../api.js";
import { changeDetector } from "../changes.js";
import { announce, failureOf, fill, focusUnlessTyping, h, messageOf } from "../dom.js";
import { earlierButton, keepPlace, ROWS_AT_ONCE } from "../earlier-messages.js";
import { preloadMarkdown } from "../markdown-source.js";
import { randomName } from "../random-name.js";
import { onRefresh, refreshSoon } from "../state.js";
import { cost, count } from "../wording.js";
import { whyNoCorrections } from "./correction.js";
import { entryView } from "./entry.js";
import { agentOf, customerOf, placeOf, stateBadge } from "./labels.js";

/** @import { Conversation } from "./types.js" */

/** @type {Record<string, string>} */
const HINTS = {
  agent: "The agent is answering. If you write, you take over, and it stays silent until you hand back.",
  waiting: "The customer is waiting for a person, and the agent is silent.",
  staff: "The agent is silent until you hand back.",
};
const NOT_FORWARDED =
  "What you send shows only in their chat, which they may have left. Contact them at their address yourself.";
// Looking at another conversation must not lose what was typed.
/** @type {Map<string, string>} */
const drafts = new Map();
addEventListener("signed-out", () => drafts.clear());

/** @param {Conversation} found */
function factsView(found) {
  const facts = { Email: found.name && found.email, "Address left": found.address };
  return [
    h(
      "p",
      { class: "muted small" },
      [
        placeOf(found),
        agentOf(found),
        cost(found),
        found.channel === "website" && (found.name || found.email) && "Signed in on your site",
      ]
        .filter(Boolean)
        .join(" · "),
    ),
    Object.entries(facts).map(([name, value]) => value && h("p", { class: "small" }, `${name}: `, h("bdi", {}, value))),
  ];
}

/**
 * `position` is the entry to begin at. Without one it is the end.
 * @param {string} id
 * @param {number} position
 */
export function transcriptView(id, position) {
  const address = path`/api/conversations/${id}`;
  /** @type {Map<number, ReturnType<typeof entryView>>} */
  const views = new Map();
  const hasChanged = changeDetector();
  const title = h("h2", { tabindex: -1, dir: "auto" }, "Conversation"),
    mark = h("span"),
    facts = h("div"),
    hidden = h("p", { class: "note" });
  const earlier = earlierButton(showEarlier);
  const entries = h("div", { class: "turns" }, hidden);
  const scroller = h("div", { class: "transcript", role: "region", "aria-label": "Transcript", tabindex: 0 }, entries);
  const box = h("textarea", {
    class: "input",
    rows: 2,
    dir: "auto",
    "aria-label": "Your answer",
    placeholder: "Answer the customer",
    value: drafts.get(id) ?? "",
    oninput,
    onkeydown,
  });
  const hint = h("p", { class: "muted small" }),
    problem = h("p", { class: "note danger", role: "alert" });
  const takeOver = h(
    "button",
    { type: "button", class: "button", onclick: () => act("take-over", "You have taken over.") },
    "Take over",
  );
  const handBack = h(
    "button",
    { type: "button", class: "button", onclick: () => act("hand-back", "The agent has it again.") },
    "Hand back",
  );
  const form = h(
    "form",
    { class: "answering stack tight", hidden: true, onsubmit: send },
    problem,
    box,
    h("div", { class: "row" }, h("button", { class: "button primary" }, "Send"), takeOver, handBack),
    hint,
  );
  const element = h(
    "section",
    { class: "conversation opened", "aria-label": "Open conversation" },
    h(
      "header",
      {},
      h("a", { class: "button quiet back", href: "#/conversations" }, "Back to the list"),
      h("div", { class: "row" }, title, mark),
      facts,
    ),
    scroller,
    form,
  );
  // Sending again after a failure has the same id, so that the customer gets it once.
  let messageId = randomName(),
    newest = 0,
    isActing = false,
    isDrawn = false;
  // The position after which entries are read. Until it is known, the newest are.
  let after = position ? Math.max(position - ROWS_AT_ONCE / 2, 0) : undefined;

  function showEarlier() {
    after = Math.max((after ?? 0) - ROWS_AT_ONCE, 0);
    update().catch((error) => fill(problem, messageOf(error)));
  }

  function oninput() {
    drafts.set(id, box.value);
    messageId = randomName();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && !matchMedia("(pointer: coarse)").matches)
      send(event);
  }

  /**
   * @param {string} action
   * @param {string} news
   * @param {object} [body]
   */
  async function act(action, news, body) {
    if (isActing) return false;
    isActing = true;
    const failure = await api("POST", `${address}/${action}`, body).then(
      () => null,
      (error) => error.message,
    );
    isActing = false;
    fill(problem, failure);
    if (failure) return false;
    announce(news);
    if (focusUnlessTyping(box)) scroller.scrollTop = scroller.scrollHeight;
    refreshSoon();
    return true;
  }

  /** @param {Event} event */
  async function send(event) {
    event.preventDefault();
    const text = box.value;
    if (!text.trim() || !(await act("messages", "Sent.", { text, id: messageId }))) return;
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    oninput();
  }

  /**
   * @param {Conversation} found
   * @param {boolean} isFirst
   * @param {boolean} isAtEnd
   */
  function drawEntries(found, isFirst, isAtEnd) {
    /** @type {HTMLElement} */
    let previous = hidden;
    const [first = 0] = [...views.keys()].sort((one, other) => one - other);
    const restorePlace = keepPlace(scroller, earlier, views.get(first)?.element);
    after = found.after;
    if (!after) earlier.remove();
    else if (!earlier.isConnected) entries.prepend(earlier);
    for (const entry of found.entries) {
      const view = views.get(entry.position) ?? entryView(found, entry);
      if (!views.has(entry.position)) {
        views.set(entry.position, view);
        previous.after(view.element);
        if (!isFirst && entry.position > first && ["turn", "customer"].includes(entry.kind))
          announce(`${customerOf(found)}: ${entry.text}`);
      }
      view.update(entry);
      previous = view.element;
    }
    if (!isFirst && (found.entries[0]?.position ?? first) < first) restorePlace();
    else if (isFirst && views.has(position)) views.get(position)?.element.scrollIntoView();
    else if (isFirst || isAtEnd) scroller.scrollTop = scroller.scrollHeight;
  }

  /** @param {Conversation} found */
  function draw(found) {
    const isFirst = !isDrawn;
    if (!hasChanged(found)) return;
    isDrawn = true;
    // Before the header and the hint change, since they take their room from the transcript.
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
    fill(title, customerOf(found));
    fill(mark, stateBadge(found));
    fill(facts, factsView(found));
    fill(hidden, found.private > 0 && `Not shown: ${count(found.private, "private message")}.`);
    fill(
      hint,
      HINTS[found.state],
      " ",
      Boolean(found.address) && found.state !== "agent" && `${NOT_FORWARDED} `,
      whyNoCorrections(),
    );
    [form.hidden, takeOver.hidden, handBack.hidden] = [false, found.state === "staff", found.state === "agent"];
    drawEntries(found, isFirst, isAtEnd);
    if (isFirst && document.activeElement?.tagName === "MAIN") title.focus();
  }

  async function update() {
    const mine = ++newest;
    try {
      const query = after === undefined ? `last=${ROWS_AT_ONCE}` : `after=${after}`;
      const found = /** @type {Conversation} */ (await api("GET", `${address}?${query}`));
      await preloadMarkdown(found.entries.map((one) => (one.kind === "staff" ? one.text : (one.result?.text ?? ""))));
      if (mine === newest) draw(found);
    } catch (error) {
      if (failureOf(error).status !== 404) throw error;
      delete element.dataset.live;
      form.hidden = true;
      for (const one of [mark, facts]) fill(one);
      fill(title, "Conversation");
      fill(entries, h("p", { class: "note warn", role: "alert" }, messageOf(error)));
    }
  }

  onRefresh(element, update);
  // The next regular refresh reports a request that fails.
  update().catch((error) => "status" in error || Promise.reject(error));
  return element;
}
