// The studio's shell: the bar, the notices, the tabs and the side.

import { api, path } from "../api.js";
import { announce, fill, h } from "../dom.js";
import { barView } from "./bar.js";
import { conflictNote } from "./conflicts.js";
import { keepDraft } from "./keeper.js";
import { beforeSave, SIDE, TABS } from "./parts.js";
import { pointerReleased } from "./pointer.js";
import { goToProblem, problemSlot, showProblems } from "./problems.js";
import { Studio } from "./session.js";
import { Shape } from "./shapes.js";
import { loadStyles } from "./styles.js";
import { tabsView } from "./tabs.js";

const BETWEEN_LOOKS_MS = 2000;

/** Draws the studio in `container`, and gives a function that takes it down. @param {HTMLElement} container @param {string} agentId */
export async function mountStudio(container, agentId) {
  const wanted = ["/api/studio/schemas", "/api/studio/agents", path`/api/studio/agents/${agentId}`].map((one) =>
    api("GET", one),
  );
  const [schemas, agents, opened] = await Promise.all([...wanted, loadStyles(new URL("studio.css", import.meta.url))]);
  const studio = new Studio(agentId, new Shape(schemas, "agent.schema.json"), opened, beforeSave);
  await keepDraft(studio);
  await drawShell(container, studio, agents);

  const listening = new AbortController();
  addEventListener("keydown", (event) => onShortcut(event, studio), { signal: listening.signal });
  const looking = setInterval(() => document.hidden || studio.look(), BETWEEN_LOOKS_MS);
  return () => {
    clearInterval(looking);
    listening.abort();
    studio.close();
  };
}

/** @param {KeyboardEvent} event @param {Studio} studio */
function onShortcut(event, studio) {
  if (!(event.ctrlKey || event.metaKey) || event.altKey || document.querySelector("dialog[open]")) return;
  // A box that is no setting, such as a message, keeps the browser's own undo.
  const { target } = event;
  const isText = target instanceof Element && target.matches("input, textarea");
  const isOtherText = isText && !target.closest("[data-setting], .studio-problems")?.hasAttribute("data-setting");
  const key = event.key.toLowerCase();
  if (key === "s") studio.save();
  else if (isOtherText || !["z", "y"].includes(key)) return;
  else if (key === "y" || event.shiftKey) studio.redo();
  else studio.undo();
  event.preventDefault();
}

/** @param {HTMLElement} container @param {Studio} studio @param {{id: string, works: boolean}[]} agents */
async function drawShell(container, studio, agents) {
  const [notices, conflict] = [h("div", { class: "stack studio-notices" }), h("div", { class: "studio-notices" })];
  const [general, side] = [problemSlot(), h("div", { class: "studio-side" })];
  const fields = h("div", { class: "stack" });
  const placeProblems = () => showProblems(fields, general, studio);
  const tabs = tabsView(TABS, studio, placeProblems);

  async function goToFirst() {
    const note = conflict.firstElementChild;
    if (note instanceof HTMLElement) return note.focus();
    const key = studio.errors[0]?.setting?.[0];
    if (key !== undefined) await tabs.show(TABS.find((tab) => tab.settings?.includes(String(key)))?.id ?? "");
    goToProblem(fields);
  }

  let [said, shownConflicts] = [studio.errors.map((one) => one.message), "[]"];
  studio.on("checked", () => {
    for (const { message } of studio.errors) if (!said.includes(message)) announce(message);
    said = studio.errors.map((one) => one.message);
    if (shownConflicts !== JSON.stringify(studio.conflicts))
      fill(conflict, studio.conflicts.length > 0 && conflictNote(studio));
    shownConflicts = JSON.stringify(studio.conflicts);
  });
  // After the parts have drawn their fields.
  for (const event of /** @type {const} */ (["changed", "checked", "reloaded"]))
    studio.on(event, () => pointerReleased().then(placeProblems));
  studio.on("reloaded", () => fill(notices, noticesOf(studio)));
  studio.on("refused", goToFirst);
  studio.on("show", tabs.show);

  fill(notices, noticesOf(studio));
  fill(fields, shortcuts(studio.agentId, agents, side), tabs.list, conflict, notices, general, tabs.panels);
  fill(
    container,
    h("div", { class: "studio" }, barView(studio, goToFirst), h("div", { class: "studio-columns" }, fields, side)),
  );
  const [unmount] = await Promise.all([SIDE(side, studio), tabs.show("")]);
  if (typeof unmount === "function") studio.on("closed", () => unmount());
}

/** @param {Studio} studio */
function noticesOf({ opened: { file, readOnly, usedBy, values }, draft }) {
  const kept = draft.isChanged ? " Your unsaved changes are kept, and can be saved once it is mended." : "";
  const advice = values ? "" : ` Open it in a text editor. This page follows by itself.${kept}`;
  return [
    readOnly ? h("p", { class: "note warn" }, `${file} cannot be changed here: ${readOnly}.${advice}`) : null,
    usedBy.length > 0 && h("p", { class: "note" }, `This file is also used by ${usedBy.join(", ")}.`),
  ];
}

/** To the other agents, and on a narrow screen to the side. @param {string} agentId @param {{id: string, works: boolean}[]} agents @param {HTMLElement} side */
function shortcuts(agentId, agents, side) {
  const links = agents.map(({ id, works }) =>
    h(
      "a",
      { class: "button small", href: path`#/studio/${id}`, "aria-current": id === agentId ? "page" : null },
      id,
      !works && id !== agentId && h("span", { class: "badge danger" }, "Has a problem"),
    ),
  );
  const home = [
    h("a", { class: "button quiet small", href: "#/studio-home" }, "← All agents"),
    h("a", { class: "button quiet small", href: "#/studio-home/keys" }, "Keys"),
  ];
  const jump = h(
    "button",
    { type: "button", class: "button quiet small studio-jump", onclick: () => side.scrollIntoView() },
    "Prompt and chat ↓",
  );
  return h("nav", { class: "row studio-shortcuts", "aria-label": "Agents to edit" }, home, links, jump);
}
