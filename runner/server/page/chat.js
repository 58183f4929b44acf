// The chat tab: agents and past conversations at the side, and the open one beside them.

import { api, path } from "./api.js";
import { avatarView } from "./avatar.js";
import { conversationView } from "./conversation.js";
import { announce, fill, focusUnlessTyping, h, messageOf } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { randomName } from "./random-name.js";
import { agentWith, onRefresh, state } from "./state.js";

/** @typedef {{id: string, title: string, waiting: boolean}} Listed */

// Looking at another tab must not lose a draft.
/** @type {Map<string, {session: string, view: ReturnType<typeof conversationView>}>} */
const kept = new Map();
addEventListener("signed-out", () => kept.clear());

/** @param {string} address */
function go(address) {
  if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

/**
 * @param {string} agentId
 * @param {string} [named]
 */
function conversationAt(agentId, named) {
  for (const [key, { view }] of kept) if (!view.isInUse()) kept.delete(key);
  const key = path`${agentId}/${named ?? ""}`,
    session = named ?? randomName();
  const opened = kept.get(key) ?? { session, view: conversationView(agentId, session) };
  kept.set(key, opened);
  return opened;
}

/** @param {string} current */
function agentLinks(current) {
  return state.agents.map((agent) =>
    h(
      "li",
      {},
      h(
        "a",
        { href: path`#/chat/${agent.id}`, "aria-current": agent.id === current ? "true" : null },
        avatarView(agent, { size: "small", isStill: true }),
        h("span", {}, agent.name),
      ),
    ),
  );
}

/**
 * @param {string} agentId
 * @param {string} session
 */
function pastConversations(agentId, session) {
  const heading = h("h2", { tabindex: -1 }, "Conversations"),
    list = h("ul");
  let loads = 0;
  let drawn = "";

  /**
   * @param {string} id
   * @param {string} title
   */
  async function remove(id, title) {
    if (!confirm(`Delete “${title}”? This cannot be undone.`)) return;
    try {
      await api("DELETE", path`/api/agents/${agentId}/sessions/${id}`);
    } catch (error) {
      return list.prepend(h("li", { class: "note danger", role: "alert" }, messageOf(error)));
    }
    kept.delete(path`${agentId}/${id}`);
    announce("The conversation is deleted.");
    if (id === session) return go(path`#/chat/${agentId}`);
    focusUnlessTyping(heading);
    load();
  }

  /** @param {Listed} conversation */
  function row({ id, title, waiting }) {
    return h(
      "li",
      {},
      h(
        "a",
        { href: path`#/chat/${agentId}/${id}`, title, "aria-current": id === session ? "true" : null },
        h("span", {}, title),
        waiting && h("small", { class: "badge warn" }, "Waiting"),
      ),
      iconButton("trash", `Delete ${title}`, () => remove(id, title)),
    );
  }

  async function load() {
    const note = (/** @type {string} */ text) => h("li", { class: "muted small none" }, text);
    const mine = ++loads;
    /** @type {Promise<Listed[]>} */
    const listed = api("GET", path`/api/agents/${agentId}/sessions`);
    const found = await listed.catch(messageOf);
    const shown = Array.isArray(found)
      ? JSON.stringify(found.map(({ id, title, waiting }) => [id, title, waiting]))
      : drawn || found;
    // Drawing the same list again would take the focus from it. While the network is away, the last one stays.
    if (mine !== loads || shown === drawn) return;
    drawn = shown;
    fill(list, Array.isArray(found) ? (found.length ? found.map(row) : note("None yet.")) : note(found));
  }

  load();
  onRefresh(list, () => agentWith(agentId) && load());
  return { elements: [heading, list], load };
}

/** @param {string} [agentId] */
function missingView(agentId) {
  const element = h(
    "div",
    { class: "sheet narrow empty" },
    h("h1", {}, agentId ? `There is no agent called “${agentId}”` : "There are no agents yet"),
    h("p", { class: "muted" }, "Its file may be missing or have an error. The server's window says which."),
    state.agents.length > 0 && h("a", { class: "button", href: "#/chat" }, "See the other agents"),
  );
  onRefresh(element, () => (agentId ? agentWith(agentId) : state.agents.length) && go(location.hash));
  return element;
}

/**
 * @param {string} [agentId]
 * @param {string} [named]
 */
export function chatView(agentId = "", named = undefined) {
  const first = agentWith(agentId);
  if (!first) return missingView(agentId);
  const opened = conversationAt(agentId, named),
    { session, view } = opened;
  const past = pastConversations(agentId, session),
    face = avatarView(first);
  const agents = h("ul", { class: "agents" }),
    title = h("h1"),
    about = h("p", { class: "muted small" }),
    version = h("span");
  const stale = h("p", { class: "note warn trouble", role: "status" });
  const menu = iconButton(
    "menu",
    "Agents and conversations",
    () => showSide(!element.classList.contains("side-open")),
    "quiet menu",
  );
  const side = h(
    "nav",
    {
      class: "side",
      "aria-label": "Agents and conversations",
      onclick: (event) => event.target instanceof Element && event.target.closest("a") && showSide(false),
    },
    h("button", { class: "button", onclick: () => go(path`#/chat/${agentId}`) }, icon("plus"), "New conversation"),
    h("h2", {}, "Agents"),
    agents,
    past.elements,
  );
  const element = h(
    "div",
    { class: "chat" },
    h("header", {}, menu, face, h("div", { class: "title" }, title, about), version),
    side,
    h("div", { class: "pane" }, stale, view),
  );
  let drawn = "";

  /** @param {boolean} isOpen */
  function showSide(isOpen) {
    element.classList.toggle("side-open", isOpen);
    menu.setAttribute("aria-expanded", String(isOpen));
  }

  function update() {
    if (drawn === JSON.stringify(state.agents)) return;
    drawn = JSON.stringify(state.agents);
    fill(agents, agentLinks(agentId));
    const agent = agentWith(agentId);
    if (!agent) {
      fill(version);
      return fill(stale, "This agent has been removed.");
    }
    const { hash, commit } = agent.definition;
    face.show({ agent });
    fill(title, agent.name);
    fill(about, agent.seats.length ? `A team: ${agent.seats.join(", ")}` : agent.model);
    fill(
      version,
      h(
        "span",
        {
          class: `badge ${agent.stale ? "warn" : ""}`,
          title: `The version that answers${commit ? `, at commit ${commit.slice(0, 7)}` : ""}`,
        },
        agent.stale ? "Stale" : "Live",
        h("span", { class: "unseen" }, " version"),
        ` · ${hash.slice(0, 7)}`,
      ),
    );
    fill(stale, agent.stale && "The newest change to this agent has an error, so the last good version is answering.");
  }

  element.addEventListener("expression", (event) => event instanceof CustomEvent && face.show(event.detail));
  for (const type of ["turn-stored", "turn-end"]) element.addEventListener(type, past.load);
  element.addEventListener("new-conversation", () => go(path`#/chat/${agentId}`));
  element.addEventListener("turn-start", () => {
    if (!named) kept.delete(path`${agentId}/`);
    kept.set(path`${agentId}/${session}`, opened);
    history.replaceState(null, "", path`#/chat/${agentId}/${session}`);
  });
  element.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || !element.classList.contains("side-open")) return;
    showSide(false);
    menu.focus();
  });
  onRefresh(element, update);
  showSide(false);
  update();
  return element;
}
