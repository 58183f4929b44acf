// The search, the filters, and the conversations or groups of questions that they find.

import { api, path } from "../api.js";
import { changeDetector } from "../changes.js";
import { announce, fill, focusUnlessTyping, h } from "../dom.js";
import { onRefresh } from "../state.js";
import { groupRow, row } from "./rows.js";

/** @import { Group, Summary } from "./types.js" */
/** @typedef {{groups?: Group[], conversations?: Summary[], next?: string, capped?: boolean}} Page */

const TYPING_MS = 250,
  GROUPS_MS = 15_000;
/** @type {Record<string, string[]>} */
const FILTERS = {
  all: ["All", "No conversations yet."],
  waiting: ["Waiting", "Nobody is waiting for a person."],
  thumbsDown: ["Thumbs down", "No answer has a thumbs down."],
  foundNothing: ["Found nothing", "The documents had something on every question."],
};

export function listView() {
  const search = h("input", {
    class: "input",
    type: "search",
    placeholder: "Search",
    "aria-label": "Search conversations",
    maxlength: 200,
    oninput: typed,
  });
  const buttons = Object.entries(FILTERS).map(([name, [title]]) =>
    h("button", { class: "button quiet", "data-filter": name, onclick: () => choose(name) }, title),
  );
  const rows = h("ul", { "aria-label": "Conversations" }),
    note = h("p", { class: "muted small status" });
  const more = h("button", { class: "button", hidden: true, onclick: showMore });
  const scroller = h(
    "div",
    {
      class: "found",
      onscroll: () => {
        top = scroller.scrollTop;
      },
    },
    rows,
    note,
    more,
  );
  const element = h(
    "section",
    { class: "listing", "aria-label": "List of conversations" },
    h(
      "div",
      { class: "stack tight tools" },
      h("h1", {}, "Conversations"),
      search,
      h("div", { class: "filters", role: "group", "aria-label": "Show" }, buttons),
    ),
    scroller,
  );
  const hasChanged = changeDetector();
  /** @type {(Group | Summary)[]} */
  let found = [];
  /** @type {string | undefined} */
  let next;
  /** @type {string | undefined} */
  let open;
  let filter = "all",
    pages = 1,
    newest = 0,
    loadedAt = 0,
    top = 0,
    isBusy = false,
    timer = 0;

  function markOpen() {
    for (const link of rows.querySelectorAll("a")) link.ariaCurrent = link.dataset.id === open ? "true" : null;
  }

  /** @param {boolean | undefined} isCapped */
  function draw(isCapped) {
    const words = search.value.trim(),
      none = words ? `Nothing found${next ? " so far" : ""}.` : FILTERS[filter][1];
    fill(
      note,
      found.length ? isCapped && "Only the latest questions are counted, and the largest groups shown." : none,
    );
    fill(more, words ? "Search further back" : "Show more").hidden = !next;
    if (!hasChanged([filter, found])) return;
    // New rows must not take the focus, or close a group that is being read.
    const focused =
      rows.contains(document.activeElement) && document.activeElement?.closest("li")?.querySelector("a")?.hash;
    const opened = [...rows.querySelectorAll("details")].filter((one) => one.open).map((one) => one.dataset.key);
    fill(
      rows,
      found.map((one) => ("questions" in one ? groupRow(one) : row(one, filter))),
    );
    for (const one of rows.querySelectorAll("details")) one.open = opened.includes(one.dataset.key);
    [...rows.querySelectorAll("a")].find((link) => link.hash === focused)?.focus({ preventScroll: true });
    markOpen();
  }

  /**
   * False if a newer request has taken its place, or it failed.
   * @param {string} [after]
   */
  async function load(after) {
    const mine = ++newest,
      words = search.value.trim();
    const address =
      filter === "foundNothing"
        ? path`/api/review/unanswered?search=${words}`
        : path`/api/conversations?filter=${filter}&search=${words}&after=${after ?? ""}`;
    isBusy = true;
    const page = /** @type {Page | Error} */ (await api("GET", address).catch((error) => error));
    if (mine !== newest) return false;
    isBusy = false;
    if (page instanceof Error) {
      fill(note, page.message);
      return false;
    }
    found = [...(after ? found : []), ...(page.groups ?? page.conversations ?? [])];
    [next, pages, loadedAt] = [page.next, after ? pages + 1 : 1, Date.now()];
    draw(page.capped);
    return true;
  }

  async function showMore() {
    const before = found.length;
    if (isBusy || !(await load(next))) return;
    focusUnlessTyping(rows.children[before]?.querySelector("a") ?? (more.hidden ? search : more));
  }

  /** @param {string} name */
  async function choose(name) {
    if (name !== filter) {
      fill(rows);
      hasChanged(null);
    }
    [filter, next, more.hidden] = [name, undefined, true];
    for (const button of buttons) button.setAttribute("aria-pressed", String(button.dataset.filter === name));
    fill(note, "Looking…");
    const isFirst = !loadedAt;
    if (!(await load()) || isFirst) return;
    scroller.scrollTop = 0;
    announce(found.length ? `${found.length}${next ? " or more" : ""} found.` : note.textContent);
  }

  function typed() {
    clearTimeout(timer);
    timer = setTimeout(() => choose(filter), TYPING_MS);
  }

  function keepFresh() {
    // A search, and older pages, stay as they were found.
    if (isBusy || pages > 1 || search.value.trim() || (filter === "foundNothing" && Date.now() - loadedAt < GROUPS_MS))
      return;
    return load();
  }

  /** @param {string | undefined} id */
  function show(id) {
    const left = open;
    open = id;
    markOpen();
    scroller.scrollTop = top;
    if (!id) [...rows.querySelectorAll("a")].find((link) => link.dataset.id === left)?.focus({ preventScroll: true });
    keepFresh();
  }

  onRefresh(element, keepFresh);
  choose(filter);
  return { element, show };
}
