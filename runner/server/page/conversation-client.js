// Keeps a transcript in step with the server: it sends, follows and stops answers, and looks for what others have added.

import { eventsOf, readAnswer } from "./answer-stream.js";
import { api, path } from "./api.js";
import { messageOf } from "./dom.js";
import { preloadMarkdown } from "./markdown-source.js";
import { randomName } from "./random-name.js";

/** @import { Source } from "./answer-stream.js" */
/** @import { Message, Result, Row, RunEvent, Said } from "./chat-types.js" */
/** @import { Transcript } from "./transcript.js" */
/** @import { Turn } from "./turn.js" */
/**
 * @typedef {object} ClientOptions
 * @property {string} address
 * @property {() => boolean} isInSight
 * @property {(event: RunEvent) => void} onEvent
 * @property {() => void} onChange An answer has begun or ended, or the transcript has changed.
 * @property {(state: string) => void} onHandover
 */

export class ConversationClient {
  /** @type {Map<Turn, {hangUp: AbortController, hasRun: boolean, isStopped?: boolean}>} */
  #readers = new Map();
  /** @type {Set<Turn>} Those whose events come from the microphone's connection. */
  spoken = new Set();
  /** @type {string | undefined} That of the transcript that is shown. */
  #version;
  #isLoaded = false;
  // Counts what makes a look at the store out of date before its reply is here.
  #epoch = 0;
  /** @type {{content: string, id: string} | undefined} A message that may have arrived, though it was taken back. */
  #inDoubt;
  #transcript;
  #options;

  /**
   * @param {Transcript} transcript
   * @param {ClientOptions} options
   */
  constructor(transcript, options) {
    this.#transcript = transcript;
    this.#options = options;
  }

  get isAnswering() {
    return this.#readers.size > 0;
  }

  /**
   * Throws if no run came of it.
   * @param {Turn} turn
   * @param {Source} source
   */
  async #read(turn, source) {
    const { address, onEvent, onChange } = this.#options;
    const reader = { hangUp: new AbortController(), hasRun: source.method === "GET", isStopped: false };
    const { signal } = reader.hangUp;
    this.#readers.set(turn, reader);
    this.#epoch++;
    onChange();
    try {
      await readAnswer(turn, source, {
        address,
        signal,
        onEvent: (event) => {
          onEvent(event);
          if (reader.hasRun || !("runId" in event)) return;
          reader.hasRun = true;
          // The request to stop may have overtaken the message.
          if (reader.isStopped && !turn.result) this.stop().catch(() => {});
          this.release();
        },
      });
      if (!reader.hasRun) throw new Error("The server cannot be reached, so this may not have been sent.");
    } catch (error) {
      if (!reader.hasRun) throw error;
      turn.close("lost", messageOf(error));
    } finally {
      this.#readers.delete(turn);
      this.#epoch++;
      this.#version = undefined;
      onChange();
    }
  }

  /**
   * Lasts as long as the answer is read. If it throws, the message is not in the transcript.
   * @param {Message} message
   */
  async send(message) {
    const { address } = this.#options,
      content = JSON.stringify(message);
    const id = this.#inDoubt?.content === content ? this.#inDoubt.id : randomName();
    const turn = this.#transcript.add({
      text: message.text,
      attachments: message.attachments.map((file) => file.name),
    });
    this.#inDoubt = undefined;
    try {
      await this.#read(turn, {
        method: "POST",
        route: `${address}/messages`,
        body: { ...message, id },
      });
    } catch (error) {
      this.#inDoubt = { content, id };
      this.#transcript.remove(turn.element);
      throw error;
    }
    // Its first sending had arrived after all.
    for (const other of this.#transcript.turns)
      if (other !== turn && turn.runId && other.runId === turn.runId) this.#transcript.remove(other.element);
  }

  /** @param {Turn} turn */
  async retry(turn) {
    const { result, runId = "" } = turn,
      { address } = this.#options;
    turn.reset();
    try {
      await this.#read(turn, { method: "POST", route: address + path`/runs/${runId}/retry` });
    } catch (error) {
      if (result) turn.show(result, false);
      throw error;
    }
  }

  async stop() {
    const { address } = this.#options;
    for (const [turn, reader] of this.#readers) {
      reader.isStopped = true;
      turn.showWork("Stopping");
    }
    await api("POST", `${address}/stop`).catch((error) => {
      // A message that is waiting for the network must not go when that is back.
      for (const { hasRun, hangUp } of this.#readers.values()) if (!hasRun) hangUp.abort();
      throw new Error(`The answer could not be stopped. ${messageOf(error)}`);
    });
  }

  /** Hangs up while nobody is looking. A browser has only six connections to a server, for all its tabs. */
  release() {
    if (this.#options.isInSight()) return;
    for (const { hasRun, hangUp } of this.#readers.values()) if (hasRun) hangUp.abort();
  }

  /** Shows what the store has, and follows whatever is being answered. */
  async catchUp() {
    const { address, isInSight, onHandover, onChange } = this.#options,
      transcript = this.#transcript;
    const epoch = this.#epoch;
    /** @type {{version: string, handover: string, answering: (Said & {runId: string})[]}} */
    const { version, handover, answering } = await api("GET", `${address}/state`);
    const read = (/** @type {string} */ query) => api("GET", `${address}?${query}`);
    const rows = version === this.#version ? null : await transcript.inView(read, () => this.#showEarlier());
    await preloadMarkdown((rows ?? []).map((row) => (row.kind === "staff" ? row.text : (row.result?.text ?? ""))));
    // Until a message of this tab has a run, it cannot be told from the same message in the store.
    const isSending =
      [...this.#readers.values()].some(({ hasRun }) => !hasRun) || [...this.spoken].some((turn) => !turn.runId);
    if (epoch !== this.#epoch || (isSending && this.#isLoaded)) return;
    this.#epoch++;
    onHandover(handover);
    if (rows) this.#show(rows);
    transcript.addUnstored(answering);
    for (const turn of isInSight() ? transcript.turns : []) {
      const status = turn.result?.status ?? "running";
      // An agent that keeps no history has no row to say what came of a request.
      const isUnlisted = status === "waiting" && rows?.every((row) => row.runId !== turn.runId);
      if (turn.runId && !this.#isStreaming(turn) && (status === "running" || isUnlisted)) {
        if (isUnlisted) await this.#lookAt(turn);
        else this.#read(turn, eventsOf(address, turn.runId));
      }
    }
    this.#version = version;
    onChange();
  }

  async #showEarlier() {
    this.#epoch++;
    this.#version = undefined;
    await this.catchUp();
  }

  /** @param {Turn} turn */
  #isStreaming(turn) {
    return this.#readers.has(turn) || this.spoken.has(turn);
  }

  /** @param {Row[]} rows */
  #show(rows) {
    this.#transcript.update(rows, { isNews: this.#isLoaded, isStreaming: (turn) => this.#isStreaming(turn) });
    this.#isLoaded = true;
  }

  /** @param {Turn} turn */
  async #lookAt(turn) {
    /** @type {Result} */
    const result = await api("GET", path`/api/runs/${turn.runId ?? ""}`);
    turn.restore(result, true);
  }
}
