// What a person in a chat sees of staff: their messages, and who has the conversation.

import { api } from "./api.js";
import { announce, fill, h } from "./dom.js";
import { when } from "./wording.js";

const STATES = {
  waiting: "Waiting for a member of staff. They will see what you write, and the agent stays silent.",
  staff: "You are talking to a member of staff.",
};

function entryView({ kind, from, text, sentAt }) {
  if (kind !== "staff") return h("p", { class: "note" }, text);
  return h("article", { class: "from-staff", title: `Sent ${when(sentAt)}` }, h("strong", {}, from), h("p", {}, text));
}

/** `append` puts an element at the end of the conversation. */
export function staffView(address, append) {
  const element = h("p", { class: "handover muted small", role: "status" });
  let last = 0;

  function add(entry) {
    if (entry.position <= last) return false;
    last = entry.position;
    if (entry.text) append(entryView(entry));
    return Boolean(entry.text);
  }

  async function look() {
    // The agent may have been removed, which the page says by itself.
    const found = await api("GET", `${address}/handover?after=${last}`).catch(() => null);
    if (!found) return;
    const news = found.entries.filter(add), words = STATES[found.state] ?? "";
    if (news.length) announce(news.map(({ from, text }) => (from ? `${from}: ${text}` : text)).join("\n"));
    if (element.textContent !== words) fill(element, words || null);
  }

  return { element, add, look };
}
