// "Try it": a conversation with the draft, and on request with the saved version beside it.

import { api } from "../../api.js";
import { composer } from "../../composer.js";
import { fill, h } from "../../dom.js";
import { randomName } from "../../random-name.js";
import { agentWith, state } from "../../state.js";
import { keepAsTest } from "../tests/keep.js";
import { replyView } from "./reply.js";

/** @import { Studio } from "../session.js" */

const WELCOME =
  "Talk to the agent as it is on this screen, saved or not. Nobody else sees this, and nothing is remembered. It asks you before it changes anything. Answers cost what real ones do.";

/** @param {Studio} studio @param {boolean} isDraft */
function newSide(studio, isDraft) {
  const name = randomName();
  return { name, isDraft, address: `${studio.route}/trials/${name}`, hasBegun: false };
}

/** @param {Studio} studio */
export function trialView(studio) {
  const turns = h("div", { class: "turns" });
  const scroller = h(
    "div",
    { class: "transcript", role: "region", "aria-label": "Trial conversation", tabindex: 0 },
    turns,
  );
  const beside = h("input", { type: "checkbox", onchange: restart });
  const keep = h(
    "button",
    {
      type: "button",
      class: "button small",
      onclick: () => keepAsTest(studio.agentId, { trial: sides[0].name }, studio),
    },
    "Keep as a test",
  );
  const again = h("button", { type: "button", class: "button quiet small", onclick: restart }, "Start again");
  const name = agentWith(studio.agentId)?.name ?? studio.agentId;
  const writing = composer({
    name,
    maxBytes: state.me?.maxBytes ?? 0,
    send,
    stop: () => running.abort(),
  });
  /** The draft's is the first. @type {ReturnType<typeof newSide>[]} */
  let sides = [];
  let running = new AbortController();
  let follows = true;
  let resumed = 0;

  // Follow the answer down, unless the person has scrolled up to read.
  scroller.addEventListener("scroll", () => {
    follows = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  });
  const sizes = new ResizeObserver(() => follows && scroller.scrollTo(0, scroller.scrollHeight));
  sizes.observe(turns);

  function close() {
    running.abort();
    // If this fails, the server closes it after a while.
    for (const side of sides.filter((one) => one.hasBegun)) api("DELETE", side.address).catch(() => {});
  }

  function restart() {
    close();
    sides = (beside.checked ? [true, false] : [true]).map((isDraft) => newSide(studio, isDraft));
    keep.hidden = again.hidden = true;
    fill(turns, h("p", { class: "muted small trial-welcome" }, WELCOME));
  }

  /** For what goes on after a decision, which the composer did not send. @param {(signal: AbortSignal) => Promise<boolean>} work */
  function withStop(work) {
    if (running.signal.aborted) running = new AbortController();
    writing.setAnswering(++resumed > 0);
    return work(running.signal).finally(() => writing.setAnswering(--resumed > 0));
  }

  /** @param {import("../../chat-types.js").Message} message */
  async function send(message) {
    running = new AbortController();
    const [{ signal }, replies] = [running, h("div", { class: "trial-replies" })];
    const files = message.attachments.map((file) => h("p", { class: "muted small" }, file.name));
    turns.querySelector(".trial-welcome")?.remove();
    turns.append(
      h(
        "article",
        { class: "turn" },
        h("div", { class: "said" }, h("span", { class: "unseen" }, "You: "), h("p", {}, message.text), files),
        replies,
      ),
    );
    [follows, again.hidden] = [true, false];
    await Promise.all(
      sides.map(async (side) => {
        const reply = replyView(
          side.address,
          sides.length < 2 ? "" : side.isDraft ? "Your draft" : "Saved version",
          withStop,
        );
        replies.append(reply.element);
        const body = { ...message, draft: side.isDraft ? studio.body : undefined, continues: side.hasBegun };
        side.hasBegun = (await reply.follow("messages", body, signal)) || side.hasBegun;
      }),
    );
    keep.hidden = !sides[0].hasBegun;
  }

  restart();
  studio.on("closed", () => {
    close();
    sizes.disconnect();
  });
  return h(
    "section",
    { class: "card studio-trial" },
    h("div", { class: "row trial-head" }, h("h2", {}, "Try it"), keep, again),
    h("label", { class: "row small" }, beside, "Compare with the saved version"),
    h("div", { class: "conversation" }, scroller, writing.element),
  );
}
