// The `studio` object that every part is given: one agent's draft, kept checked against its files, and saved.

import { api, path } from "../api.js";
import { Draft } from "./draft.js";
import { same } from "./ordered.js";
import { pointerReleased } from "./pointer.js";

/** @import { DraftBody, Found, Opened } from "./types.js" */

/**
 * changed: the draft was edited. checked: `found` is new. saved: the files were written, and the listener gets the answer.
 * reloaded: the draft's values were replaced (by undo, a merge, a discard or a save), so draw them again.
 * status: `isSaving` or `trouble` changed. show: a tab is asked for. refused: a save met a problem. closed: the studio is gone.
 * @typedef {"changed" | "checked" | "saved" | "reloaded" | "status" | "show" | "refused" | "closed"} StudioEvent
 */

const PAUSE_IN_TYPING_MS = 350;
const UNCHECKED = "Your changes could not be checked.";
const GONE = "This agent's file was renamed or deleted elsewhere. Any unsaved changes are kept, in case it comes back.";

export class Studio {
  /** Why the last call failed. */
  trouble = "";
  isSaving = false;
  #events = new EventTarget();
  // Counts edits, so that an answer about an older draft is dropped.
  #edition = 0;
  #pause = 0;
  #isClosed = false;
  /** Whose version stays, by conflict. @type {Record<string, string>} */
  #choices = {};
  #beforeSave;

  /**
   * @param {string} agentId
   * @param {import("./shapes.js").Shape} shape The schema of an agent's file.
   * @param {Opened} opened
   * @param {(studio: Studio) => Promise<object | null>} beforeSave
   */
  constructor(agentId, shape, opened, beforeSave) {
    this.agentId = agentId;
    this.route = path`/api/studio/agents/${agentId}`;
    this.shape = shape;
    /** The files as they are saved. */
    this.opened = opened;
    /** What the server last found in the draft. @type {Found} */
    this.found = opened;
    /** The same object for as long as the studio is open. Its edits call `changed` themselves. */
    this.draft = new Draft(opened, () => this.changed());
    this.#beforeSave = beforeSave;
  }

  /** Gives a function that stops listening. @param {StudioEvent} name @param {(detail: any) => void} listener */
  on(name, listener) {
    const call = (/** @type {Event} */ event) => listener(/** @type {CustomEvent} */ (event).detail);
    this.#events.addEventListener(name, call);
    return () => this.#events.removeEventListener(name, call);
  }

  /** @param {StudioEvent} name @param {unknown} [detail] */
  #emit(name, detail) {
    if (!this.#isClosed) this.#events.dispatchEvent(new CustomEvent(name, { detail }));
  }

  /** The fields that stand for the draft in a request. The server reads them with `draft_of`. */
  get body() {
    return { ...this.draft.body, choices: this.#choices };
  }

  get errors() {
    return this.found.problems.filter((problem) => problem.severity === "error");
  }

  get conflicts() {
    return this.found.conflicts ?? [];
  }

  /** @param {string} id */
  showTab(id) {
    this.#emit("show", id);
  }

  changed() {
    this.#edition++;
    this.trouble = "";
    this.#emit("changed");
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => this.check(), PAUSE_IN_TYPING_MS);
  }

  /** @param {() => void} replace */
  #replaceDraft(replace) {
    replace();
    this.#emit("reloaded");
    this.changed();
  }

  undo() {
    this.#choices = {};
    this.#replaceDraft(() => this.draft.undo());
  }

  redo() {
    this.#replaceDraft(() => this.draft.redo());
  }

  /** It can be undone. */
  discard() {
    this.draft.beginEdit();
    this.found = this.opened;
    this.draft.learn(this.opened);
    this.#replaceDraft(() => this.draft.reset());
  }

  /** @param {DraftBody} body */
  restore(body) {
    this.#replaceDraft(() => this.draft.load(body));
  }

  /** @param {string} conflict @param {"mine" | "theirs"} side */
  choose(conflict, side) {
    // As an edit, so that undo brings back what was typed.
    this.draft.beginEdit();
    this.#choices[conflict] = side;
  }

  /** Says whether `found` is now about the draft on the screen. */
  async check() {
    clearTimeout(this.#pause);
    const edition = ++this.#edition;
    try {
      /** @type {Found} */
      const found = this.draft.isChanged ? await api("POST", `${this.route}/check`, this.body) : this.opened;
      if (edition !== this.#edition) return false;
      this.#take(found);
      return true;
    } catch (error) {
      if (edition === this.#edition) this.#fail(`${UNCHECKED} ${/** @type {Error} */ (error).message}`);
      return false;
    }
  }

  /** @param {Found} found */
  #take(found) {
    const { draft } = this;
    const before = draft.body;
    [this.found, this.trouble] = [found, ""];
    if (found.merged) {
      draft.load({ ...before, ...found.merged });
      this.#choices = {};
    } else if (!draft.isChanged) draft.reset();
    const isReplaced = !same(before, draft.body);
    if (draft.learn(found) || isReplaced) this.#emit("reloaded");
    if (isReplaced) this.#emit("changed");
    this.#emit("checked");
  }

  /** @param {string} words */
  #fail(words) {
    this.trouble = words;
    this.#emit("status");
  }

  /** @param {Opened} opened */
  #open(opened) {
    this.opened = this.draft.opened = opened;
    if (this.draft.isChanged) return;
    this.found = opened;
    this.draft.reset();
    this.draft.learn(opened);
  }

  /** Reads the files again, and merges the draft with them. Call it after writing a file or setting a variable. */
  async reload() {
    const before = this.opened;
    const opened = await api("GET", this.route);
    await pointerReleased();
    if (before !== this.opened || this.isSaving) return;
    this.#open(opened);
    this.#emit("reloaded");
    await this.check();
  }

  /** Notices what was saved elsewhere. */
  async look() {
    try {
      const { stamp } = await api("GET", `${this.route}/stamp`);
      if (stamp !== this.opened.stamp) await this.reload();
      else if (this.trouble === GONE || this.trouble.startsWith(UNCHECKED)) await this.check();
    } catch (error) {
      // After any other failure the next look will tell, and so will a save.
      if (/** @type {{status?: number}} */ (error).status === 404) this.#fail(GONE);
    }
  }

  /** Says whether the draft is in the files now. */
  async save() {
    if (!this.draft.isChanged || this.isSaving) return !this.draft.isChanged;
    this.isSaving = true;
    this.#emit("status");
    try {
      return await this.#save();
    } catch (error) {
      await this.check();
      this.#refuse(/** @type {Error} */ (error).message);
      return false;
    } finally {
      this.isSaving = false;
      this.#emit("status");
    }
  }

  async #save() {
    if (await this.check()) {
      if (this.conflicts.length) return this.#refuse("Nothing was saved yet. First choose whose version stays.");
      if (this.errors.length) return this.#refuse("Nothing was saved, because there is a problem to put right first.");
      if (!this.draft.isChanged) return true;
    }
    const more = await this.#beforeSave(this);
    if (!more) return false;
    const sent = this.body;
    const saved = await api("POST", `${this.route}/save`, { ...more, ...sent });
    this.draft.rebase(sent);
    this.#choices = {};
    this.#open(saved);
    this.#emit("reloaded");
    this.#emit("saved", saved);
    this.changed();
    return true;
  }

  /** @param {string} words */
  #refuse(words) {
    this.#fail(words);
    this.#emit("refused");
    return false;
  }

  close() {
    this.#emit("closed");
    this.#isClosed = true;
    this.#edition++;
    clearTimeout(this.#pause);
  }
}
