// The History tab: an agent's past versions.

import { api, path } from "../../api.js";
import { fill, focusUnlessTyping, h, messageOf } from "../../dom.js";
import { when } from "../../wording.js";
import { changesView } from "./changes.js";
import { deletedAgents } from "./deleted.js";
import { historyStyles, nameField } from "./dialog.js";
import { restore } from "./restore.js";

/** @import { Keeping, Version } from "./types.js" */

const PAGE_SIZE = 10;

/** @param {HTMLElement} container @param {import("../session.js").Studio} studio */
export async function mountHistory(container, studio) {
  await historyStyles();
  const said = h("p", { class: "note history-said", role: "status", tabindex: -1 });
  const body = h("div", { class: "stack" }, h("p", { class: "muted" }, "Reading the history…"));
  let [count, asked, shown] = [PAGE_SIZE, 0, ""];

  /** @param {string} words */
  const say = (words) => focusUnlessTyping(fill(said, words));

  async function refresh() {
    const mine = ++asked;
    try {
      /** @type {{history: Keeping, versions: Version[], hasMore: boolean, uncommitted: string[]}} */
      const found = await api("GET", `${studio.route}/versions?count=${count}`);
      if (mine !== asked || shown === JSON.stringify(found)) return;
      shown = JSON.stringify(found);
      const { history, versions, hasMore, uncommitted } = found;
      if (history.status !== "kept") return void fill(body, notKept(history));
      fill(
        body,
        h("p", { class: "note warn" }, history.message || null),
        uncommitted.length > 0 &&
          h("p", { class: "note" }, `Changes to ${uncommitted.join(", ")} are saved, but are not in the history yet.`),
        versions.length
          ? h(
              "ol",
              { class: "history-versions" },
              versions.map((one, at) => versionView(one, !at && !uncommitted.length)),
            )
          : h("p", { class: "muted" }, "There are no versions yet. Your next save makes one."),
        hasMore && h("button", { type: "button", class: "button", onclick: showMore }, "Show older versions"),
      );
    } catch (error) {
      shown = "";
      fill(body, h("p", { class: "note danger", role: "alert" }, messageOf(error)));
    }
  }

  async function showMore() {
    count += PAGE_SIZE;
    await refresh();
    focusUnlessTyping(body.querySelectorAll("li > details > summary")[count - PAGE_SIZE]?.closest("li"));
  }

  /** @param {Version} version @param {boolean} isCurrent */
  function versionView(version, isCurrent) {
    const hasPowers = version.sections.some(({ kind }) => kind === "power");
    const button = h(
      "button",
      {
        type: "button",
        class: "button small",
        "aria-label": `Restore: ${version.subject}`,
        onclick: () => goBackTo(version),
      },
      "Restore",
    );
    return h(
      "li",
      { tabindex: -1 },
      h(
        "div",
        { class: "history-line" },
        h(
          "div",
          {},
          h("strong", {}, version.subject),
          h(
            "p",
            { class: "muted small" },
            `${version.author}, ${when(version.time)} `,
            hasPowers && h("span", { class: "badge warn" }, "New powers"),
          ),
        ),
        isCurrent ? h("span", { class: "badge good" }, "Current") : version.canRestore && button,
      ),
      h("details", {}, h("summary", { class: "muted small" }, "What changed"), changesView(version)),
    );
  }

  /** @param {Version} version */
  async function goBackTo(version) {
    const note = studio.draft.isChanged
      ? "Your unsaved changes stay on the screen, on top of the restored version."
      : "";
    const commit = await restore(`${studio.route}/versions/${version.id}/restore`, {
      title: "Restore this version?",
      yes: "Restore this version",
      note,
    });
    if (!commit) return;
    say(`Restored. ${commit.message}`);
    await studio.reload();
  }

  /** @param {Keeping} history */
  function notKept(history) {
    if (!history.canStart) return h("p", { class: "note history-said" }, `${history.message} Changes are still saved.`);
    const name = nameField(history);
    /** @param {Event} event */
    async function onsubmit(event) {
      event.preventDefault();
      try {
        const { commit } = await api("POST", "/api/studio/history", { commit: { name: name.input.value } });
        say(`History is kept from now on. ${commit?.message ?? ""}`);
      } catch (error) {
        say(messageOf(error));
      }
      await refresh();
    }
    return h(
      "form",
      { class: "stack", onsubmit },
      h(
        "p",
        {},
        `${history.message} With it, you can see who changed what, and go back to any version. It stays in the project's folder, and your keys are left out.`,
      ),
      name.element,
      h("div", {}, h("button", { class: "button primary" }, "Start keeping history")),
    );
  }

  const deleted = deletedAgents((id) => location.assign(path`#/studio/${id}`));
  fill(container, h("section", { class: "card stack" }, h("h2", {}, "History"), said, body), deleted);
  studio.on("reloaded", () => container.hidden || refresh());
  studio.on("show", (id) => id === "history" && refresh());
  await refresh();
}
