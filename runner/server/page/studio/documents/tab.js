// The Documents tab: what the agent answers from, and what was read of each.

import { api } from "../../api.js";
import { fill, focusUnlessTyping, h, messageOf } from "../../dom.js";
import { count } from "../../wording.js";
import { ask, historyStyles } from "../history/dialog.js";
import { loadStyles } from "../styles.js";
import { passagesView, searchView } from "./passages.js";
import { remarks, uploadView } from "./upload.js";

/** @typedef {{source: string, status: keyof typeof STATUS, passages: number, problems: string[], canRemove: boolean, sharedWith: string[]}} Listed */

const STATUS = { read: ["good", "Read in full"], partial: ["warn", "Read in part"], unread: ["danger", "Not read"] };
const PAGE_SIZE = 200;

/** @param {HTMLElement} container @param {import("../session.js").Studio} studio */
export async function mountDocuments(container, studio) {
  await Promise.all([historyStyles(), loadStyles(new URL("documents.css", import.meta.url))]);
  const route = `${studio.route}/documents`;
  const [list, search] = [h("div", { class: "stack", tabindex: -1 }), searchView(route)];
  const reading = h("p", { class: "muted", role: "status" });
  const upload = uploadView(container, route, reload);
  let [asked, most, shown] = [0, PAGE_SIZE, ""];

  // The first document and the last also change the agent's file.
  async function reload() {
    await studio.reload();
    await refresh();
  }

  async function refresh() {
    const mine = ++asked;
    fill(reading, "Reading the documents…");
    try {
      /** @type {{documents: Listed[], faults: string[], kinds: string, maxBytes: number}} */
      const found = await api("GET", route);
      if (mine !== asked) return;
      const { documents, faults } = found;
      upload.learn(found);
      fill(reading, documents.length ? count(documents.length, "document") : "It has no documents yet.");
      search.hidden = !documents.length;
      if (shown === JSON.stringify([most, found])) return;
      shown = JSON.stringify([most, found]);
      fill(
        list,
        faults.map((fault) => h("p", { class: "note warn" }, fault)),
        h("ul", { class: "history-versions" }, documents.slice(0, most).map(documentView)),
        documents.length > most &&
          h("button", { type: "button", class: "button", onclick: showMore }, "Show more documents"),
      );
    } catch (error) {
      if (mine === asked) fill(reading, messageOf(error));
    }
  }

  function showMore() {
    most += PAGE_SIZE;
    return refresh();
  }

  /** @param {Listed} one */
  function documentView(one) {
    const [tone, words] = STATUS[one.status];
    const name = one.source.includes("://") ? one.source : (one.source.split("/").at(-1) ?? "");
    /** @param {string} text @param {string} label @param {() => unknown} onclick */
    const button = (text, label, onclick) =>
      h("button", { type: "button", class: "button small", "aria-label": label, onclick }, text);
    return h(
      "li",
      { class: "documents-item" },
      h("div", { class: "row" }, h("strong", {}, name), h("span", { class: `badge ${tone}` }, words)),
      h(
        "p",
        { class: "muted small" },
        [name !== one.source && one.source, one.passages && count(one.passages, "passage")].filter(Boolean).join(" · "),
      ),
      one.problems.map((problem) => h("p", { class: "note warn" }, problem)),
      h(
        "div",
        { class: "row" },
        one.passages > 0 && button("See the text", `See the text of ${name}`, () => showText(one.source, name)),
        one.canRemove && button("Remove", `Remove ${name}`, () => remove(one, name)),
      ),
    );
  }

  /** @param {string} source @param {string} name */
  async function showText(source, name) {
    const content = h("div", { class: "stack" }, h("p", { class: "muted" }, "Reading…"));
    ask(`What was read from ${name}`, content);
    try {
      const { passages, total } = await api("GET", `${route}/text?${new URLSearchParams({ source })}`);
      fill(
        content,
        passagesView(passages),
        total > passages.length &&
          h("p", { class: "note" }, `It goes on for ${count(total - passages.length, "more passage")}.`),
      );
    } catch (error) {
      fill(content, h("p", { class: "note danger", role: "alert" }, messageOf(error)));
    }
  }

  /** @param {Listed} one @param {string} name */
  async function remove({ source, sharedWith }, name) {
    const shared =
      sharedWith.length > 0 && h("p", { class: "note warn" }, `It is also used by ${sharedWith.join(", ")}.`);
    const warning = h("p", {}, "The file is deleted from the project. It can be brought back only if history is kept.");
    if (!(await ask(`Remove ${name}?`, [warning, shared], { yes: "Remove", isDangerous: true }))) return;
    try {
      upload.say(`${name} was removed.${remarks(await api("DELETE", `${route}?${new URLSearchParams({ source })}`))}`);
      focusUnlessTyping(list);
      await reload();
    } catch (error) {
      upload.say(messageOf(error), "danger");
    }
  }

  search.hidden = true;
  const about = h("p", { class: "muted" }, "For each question, the agent gets the passages of these that fit best.");
  fill(
    container,
    h("section", { class: "card stack" }, h("h2", {}, "Documents"), about, upload.elements, reading, list),
    search,
  );
  studio.on("saved", () => container.hidden || refresh());
  studio.on("show", (id) => id === "documents" && refresh());
  refresh();
}
