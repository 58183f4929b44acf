// Keeps the draft on the server, so that it outlives the page. The browser stores only which draft is this tab's.

import { api, token, urlOf } from "../api.js";
import { randomName } from "../random-name.js";

/** @import { DraftBody } from "./types.js" */

const PAUSE_MS = 200;
const RETRY_MS = 2000;
const WAIT_FOR_TABS_MS = 200;
// Browsers refuse to send more than 64 KB after the page has gone.
const MAX_KEEPALIVE_BYTES = 60_000;

/** By person and agent. They last while the tab shows other parts of the page. @type {Map<string, Keeper>} */
const keepers = new Map();
const otherTabs = new BroadcastChannel("agentrun.drafts");

otherTabs.addEventListener("message", ({ data }) => {
  if (data === "ask") otherTabs.postMessage([...keepers.values()].map((keeper) => keeper.id));
});
addEventListener("pagehide", () => {
  for (const keeper of keepers.values()) keeper.send();
});
addEventListener("beforeunload", (event) => {
  if ([...keepers.values()].some((keeper) => keeper.isAtRisk)) event.preventDefault();
});

/** @returns {Promise<string[]>} */
async function idsInOtherTabs() {
  /** @type {string[]} */
  const ids = [];
  const listening = AbortSignal.timeout(WAIT_FOR_TABS_MS);
  otherTabs.addEventListener("message", ({ data }) => Array.isArray(data) && ids.push(...data), { signal: listening });
  otherTabs.postMessage("ask");
  await new Promise((done) => listening.addEventListener("abort", done));
  return ids;
}

/** Notes this tab's id, and gives the one that it had before it was reloaded. @param {string} route @param {string} id */
function swapId(route, id) {
  try {
    const before = sessionStorage.getItem(urlOf(route));
    sessionStorage.setItem(urlOf(route), id);
    return before;
  } catch {
    return null;
  }
}

class Keeper {
  id = randomName();
  /** Null when nothing is unsaved. @type {DraftBody | null} */
  body = null;
  #sent = "null";
  /** The id of the draft that this one took over. */
  #replaced = "";
  #hasFailed = false;
  #isSending = false;
  #timer = 0;
  #token = token();
  #route;

  /** @param {string} route */
  constructor(route) {
    this.#route = route;
  }

  /** Takes over this tab's earlier draft, or else the newest that no open tab has. */
  async recover() {
    /** @type {{id: string, draft: DraftBody}[]} */
    const kept = await api("GET", this.#route);
    const taken = kept.length ? await idsInOtherTabs() : [];
    const before = swapId(this.#route, this.id);
    const free = kept.filter(({ id }) => !taken.includes(id));
    const found = free.find(({ id }) => id === before) ?? free[0];
    if (!found) return;
    [this.body, this.#replaced] = [found.draft, found.id];
    await this.send();
  }

  get isAtRisk() {
    const text = JSON.stringify(this.body);
    return this.body !== null && text !== this.#sent && (this.#hasFailed || !fitsKeepalive(text));
  }

  /** @param {DraftBody | null} body */
  keep(body) {
    this.body = body;
    if (!this.#isSending) this.#sendIn(body ? PAUSE_MS : 0);
  }

  /** @param {number} delay */
  #sendIn(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(), delay);
  }

  async send() {
    const text = JSON.stringify(this.body);
    if (text === this.#sent) return;
    this.#isSending = true;
    this.#hasFailed = !(await this.#request(this.id, this.body && text));
    if (!this.#hasFailed) {
      this.#sent = text;
      if (this.#replaced && (await this.#request(this.#replaced, null))) this.#replaced = "";
    }
    this.#isSending = false;
    if (this.#token === token()) this.#sendIn(this.#hasFailed ? RETRY_MS : PAUSE_MS);
  }

  /** Says whether it worked. @param {string} id @param {string | null} body Null deletes the draft. */
  async #request(id, body) {
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const options = { method: body ? "PUT" : "DELETE", headers, body, keepalive: fitsKeepalive(body ?? "") };
    const response = await fetch(urlOf(`${this.#route}/${encodeURIComponent(id)}`), options).catch(() => null);
    return Boolean(response?.ok);
  }
}

/** @param {string} text */
const fitsKeepalive = (text) => new Blob([text]).size < MAX_KEEPALIVE_BYTES;

/** Puts any unsaved draft back in the studio, and keeps it from now on. @param {import("./session.js").Studio} studio */
export async function keepDraft(studio) {
  const key = `${token()} ${studio.agentId}`;
  const keeper = keepers.get(key) ?? new Keeper(`${studio.route}/drafts`);
  if (!keepers.has(key)) {
    keepers.set(key, keeper);
    // The studio is of use even where drafts cannot be kept, and then leaving the page asks first.
    await keeper.recover().catch(() => {});
  }
  if (keeper.body) studio.restore(keeper.body);
  studio.on("changed", () => keeper.keep(studio.draft.isChanged ? studio.draft.body : null));
}
