// The studio's home: a first agent, its model, all agents and souls, and the keys.

import { api, path } from "../../api.js";
import { announce, fill, focusUnlessTyping, h, messageOf } from "../../dom.js";
import { refresh } from "../../state.js";
import { deletedAgents } from "../history/deleted.js";
import { historyStyles } from "../history/dialog.js";
import { loadStyles } from "../styles.js";
import { IMPORTABLE, importAgent } from "./import.js";
import { keysScreen } from "./keys.js";
import { agentList, soulList } from "./lists.js";
import { firstAgentForm, newAgent } from "./new-agent.js";
import { providerForm } from "./provider.js";

/** @import { Child } from "../../dom.js" */
/** @import { Change, Home } from "./types.js" */

const HOME = "#/studio-home";
// What is to be said on the next screen.
let carried = "";

/** @param {string} title @param {string} about @param {...Child} beside */
function heading(title, about, ...beside) {
  return h(
    "div",
    { class: "home-row" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, about)),
    h("div", { class: "row" }, beside),
  );
}

/** @param {string} text @param {string} href */
const link = (text, href, kind = "") => h("a", { class: `button ${kind}`, href }, text);

/** On to the new agent, by way of its model if it has none. @param {Change | null} change */
async function openNew(change) {
  if (!change) return;
  /** @type {[Home, unknown]} */
  const [home] = await Promise.all([api("GET", "/api/studio/home"), refresh()]);
  const needsModel = home.agents.some(({ id, needsModel }) => id === change.id && needsModel);
  carried = needsModel ? (change.commit?.message ?? "") : "";
  location.hash = needsModel ? path`#/studio-home/model/${change.id}` : path`#/studio/${change.id}`;
}

/** @param {Home} home */
function welcome(home) {
  return [
    heading(
      "Make your first agent",
      `It will be kept as plain files in the folder ${home.folder}. You can change all of it afterwards.`,
    ),
    firstAgentForm(home, openNew),
    h(
      "div",
      { class: "card home-row" },
      h("div", {}, h("h2", {}, "Have one in another program?"), h("p", { class: "muted small" }, IMPORTABLE)),
      h("button", { type: "button", class: "button", onclick: () => importAgent(home).then(openNew) }, "Import"),
    ),
  ];
}

/** @param {Home} home */
function overview(home) {
  const needsModel = home.isWholeProject && home.agents.some((agent) => agent.needsModel);
  return [
    heading(
      "Agents",
      `In the folder ${home.folder}. Choose one to change it or try it.`,
      link("Keys", `${HOME}/keys`),
      home.isWholeProject && [
        h("button", { type: "button", class: "button", onclick: () => importAgent(home).then(openNew) }, "Import"),
        h(
          "button",
          { type: "button", class: "button primary", onclick: () => newAgent(home).then(openNew) },
          "New agent",
        ),
      ],
    ),
    needsModel &&
      h(
        "p",
        { class: "note warn" },
        "No model is chosen yet, so nothing can answer. ",
        h("a", { href: `${HOME}/keys` }, "Choose a model"),
      ),
  ];
}

/** @param {string} agentId */
async function modelStep(agentId) {
  const next = path`#/studio/${agentId}`;
  const form = await providerForm(async (message, isOverridden) => {
    await refresh();
    announce(message);
    if (isOverridden)
      form.replaceWith(h("p", { class: "note warn" }, message), h("p", {}, link("Continue", next, "primary")));
    else location.hash = next;
  });
  return [
    heading(
      "Choose a model",
      "The agent is made. It needs a model to write its answers.",
      link("Later", next, "quiet"),
    ),
    form,
  ];
}

/** @param {HTMLElement} container @param {string[]} parts Those of the address after the home's own. */
export async function mountHome(container, [screen, agentId]) {
  const notice = h("p", { class: "note", role: "status", tabindex: -1 });
  const [top, rest] = [h("div", { class: "stack" }), h("div", { class: "stack" })];

  /** @param {string} message */
  async function redraw(message) {
    const failure = await Promise.all([draw(), refresh()]).then(() => "", messageOf);
    focusUnlessTyping(fill(notice, `${message} ${failure}`.trim()));
  }

  /** @param {Promise<Change | null>} asked @param {string} done */
  async function after(asked, done) {
    const change = await asked;
    if (change) await redraw(`${done} ${change.commit?.message ?? ""}`);
  }

  /** The first is the screen's heading. @param {Home} home @returns {Promise<Child[]>} */
  async function partsOf(home) {
    if (screen === "model" && agentId) return modelStep(agentId);
    if (screen === "keys") {
      return [
        heading("Keys", "What your agents need to reach a model and other services.", link("All agents", HOME)),
        await keysScreen(home.isWholeProject, redraw),
      ];
    }
    const isEmpty = home.isWholeProject && !home.agents.length;
    return [
      ...(isEmpty ? welcome(home) : [...overview(home), agentList(home, after)]),
      (!isEmpty || home.souls.length + home.deletedSouls.length > 0) && soulList(home, after),
      deletedAgents((id) => redraw(`${id} is back.`)),
    ];
  }

  async function draw() {
    const [first, ...others] = await partsOf(await api("GET", "/api/studio/home"));
    fill(top, first);
    fill(rest, others);
  }

  await Promise.all([draw(), historyStyles(), loadStyles(new URL("home.css", import.meta.url))]);
  fill(notice, carried);
  carried = "";
  fill(container, h("div", { class: "sheet narrow stack" }, top, notice, rest));
}
