// How a conversation is named and marked, in the list and above its transcript.

import { h } from "../dom.js";
import { agentWith } from "../state.js";
import { label, person } from "../wording.js";

export const badge = (tone, words) => h("span", { class: `badge ${tone}` }, words);
export const agentOf = ({ agent }) => agentWith(agent)?.name ?? agent;
export const placeOf = ({ channel }) => (channel ? label(channel) : "The page");

export function customerOf({ name, email, channel, user }) {
  return name || email || (channel === "website" ? "Visitor" : channel ? user ?? label(channel) : person(user));
}

export function stateBadge({ state, waiting, handedOver }) {
  if (waiting) return badge("warn", "Waiting");
  if (state === "staff") return badge("good", "With staff");
  return handedOver && badge("", "Was handed over");
}
