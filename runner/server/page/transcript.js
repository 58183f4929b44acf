// The turns of a conversation on the screen, which it brings in line with those in the store.

import { announce, h } from "./dom.js";
import { earlierButton, keepPlace, ROWS_AT_ONCE } from "./earlier-messages.js";
import { staffEntryView } from "./staff.js";

/** @import { Row, Said } from "./chat-types.js" */
/** @import { Turn } from "./turn.js" */

const KEPT_FOR_STAFF = { status: "completed", text: "", handover: "stored" };

export class Transcript {
  /** @type {Set<Turn>} */
  turns = new Set();
  /** @type {Map<string, HTMLElement>} What each row of the store is shown as. */
  #stored = new Map();
  #list;
  #welcome;
  #newTurn;
  #follows = true;
  /** @type {number | undefined} The rows up to this position are not read. */
  #after;
  /** The position of the first row that is drawn. Those before it are no news. */
  #first = 1;
  #earlierButton = earlierButton();

  /**
   * @param {HTMLElement} welcome Shown while there is nothing else.
   * @param {(said: Said) => Turn} newTurn
   */
  constructor(welcome, newTurn) {
    this.#welcome = welcome;
    this.#newTurn = newTurn;
    this.#list = h("div", { class: "turns" }, welcome);
    this.element = h(
      "div",
      { class: "transcript", role: "region", "aria-label": "Conversation", tabindex: 0 },
      this.#list,
    );
    this.#followTheEnd();
  }

  /** Follows the answer down, unless the person has scrolled up to read. */
  #followTheEnd() {
    const scroller = this.element;
    let lastTop = 0;
    scroller.addEventListener("scroll", () => {
      const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
      this.#follows = isAtEnd || (this.#follows && scroller.scrollTop >= lastTop);
      lastTop = scroller.scrollTop;
    });
    scroller.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("summary")) this.#follows = false;
    });
    const sizes = new ResizeObserver(() => this.#follows && scroller.scrollTo({ top: scroller.scrollHeight }));
    sizes.observe(this.#list);
    sizes.observe(scroller);
  }

  /**
   * @param {Said} said
   * @param {string} [runId]
   */
  #append(said, runId) {
    const turn = Object.assign(this.#newTurn(said), { runId });
    this.turns.add(turn);
    this.#list.append(turn.element);
    this.#welcome.hidden = true;
    return turn;
  }

  /**
   * Adds the person's own new message, and scrolls to it.
   * @param {Said} said
   */
  add(said) {
    this.#follows = true;
    return this.#append({ ...said, sentAt: Date.now() });
  }

  /** @param {HTMLElement} element */
  remove(element) {
    element.remove();
    for (const turn of this.turns) if (turn.element === element) this.turns.delete(turn);
    this.#welcome.hidden = this.#list.children.length > 1;
  }

  /**
   * Adds the messages that are being answered and are not stored yet.
   * @param {(Said & {runId: string})[]} answering
   */
  addUnstored(answering) {
    for (const one of answering)
      if (![...this.turns].some((turn) => turn.runId === one.runId)) this.#append(one, one.runId);
  }

  /**
   * The rows to draw: at first the newest, and later those and all that follow.
   * @param {(query: string) => Promise<Row[]>} read
   * @param {() => Promise<void>} readAgain
   */
  async inView(read, readAgain) {
    this.#earlierButton.onclick = () => {
      this.#after = Math.max((this.#after ?? 0) - ROWS_AT_ONCE, 0);
      this.#follows = false;
      readAgain().catch(() => announce("The earlier messages could not be read."));
    };
    const rows = this.#after === undefined ? [] : await read(`after=${this.#after}`);
    if (rows.length) return rows;
    // A conversation that was deleted and begun again is shorter than what was hidden.
    [this.#after, this.#first] = [undefined, 1];
    return read(`last=${ROWS_AT_ONCE}`);
  }

  /** @param {Row[]} rows */
  #offerEarlier(rows) {
    this.#first = rows.length ? rows.reduce((least, row) => Math.min(least, row.position), Infinity) : 1;
    if (rows.length) this.#after ??= this.#first - 1;
    if (!this.#after) this.#earlierButton.remove();
    else if (!this.#earlierButton.isConnected) this.#list.before(this.#earlierButton);
  }

  /**
   * @param {Row[]} rows
   * @param {{isNews: boolean, isStreaming: (turn: Turn) => boolean}} options
   */
  update(rows, { isNews, isStreaming }) {
    const before = this.#stored,
      byRun = new Map([...this.turns].map((turn) => [turn.runId, turn]));
    const hasEarlier = rows.some((row) => row.position < this.#first);
    const restorePlace = hasEarlier && keepPlace(this.element, this.#earlierButton, before.values().next().value);
    let previous = this.#welcome;
    this.#stored = new Map();
    for (const row of rows) {
      const isTurn = !row.kind || row.kind === "customer",
        runId = row.runId ?? row.result?.runId;
      if (row.isRetried || !(isTurn || row.text)) continue;
      const key = runId ?? `${row.position} ${row.sentAt}`,
        known = isTurn && runId ? byRun.get(runId) : undefined;
      const isTold = isNews && row.position >= this.#first;
      const turn = isTurn ? (known ?? this.#append(row, runId)) : null;
      const element = turn?.element ?? before.get(key) ?? staffEntryView(row);
      if (!known && !before.has(key)) previous.after(element);
      if (turn && !isStreaming(turn)) turn.restore(row.result ?? KEPT_FOR_STAFF, isTold);
      if (!turn && isTold && !before.has(key)) announce(row.from ? `${row.from}: ${row.text}` : row.text);
      this.#stored.set(key, element);
      previous = element;
    }
    // They were deleted or tried again in another tab. A turn that is tried again here has another run by now.
    for (const [key, element] of before) {
      if (!this.#stored.has(key) && (byRun.has(key) || !element.matches(".turn"))) this.remove(element);
    }
    this.#offerEarlier(rows);
    if (restorePlace) restorePlace();
    this.#welcome.hidden = this.#list.children.length > 1;
  }
}
