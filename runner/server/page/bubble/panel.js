// The bubble's button and window: their elements, keys, size and scrolling.

import { focusUnlessTyping, h } from "../dom.js";
import { iconButton, replyView } from "./entries.js";

/** @import { Block } from "../blocks.js" */
/** @import { Words } from "./entries.js" */
/**
 * @typedef {object} Config What the agent's file says of its bubble.
 * @property {Words} words
 * @property {string} color
 * @property {string[]} sites
 * @property {number} maxMessageLength
 * @property {Block[]} [greeting]
 * @property {string[]} [suggestions]
 */
/**
 * @typedef {object} Actions
 * @property {(isOpen: boolean) => void} setOpen
 * @property {() => void} startAfresh
 * @property {(text: string) => boolean} send
 * @property {() => void} typed
 * @property {(address: string) => Promise<boolean>} leaveAddress
 */

// As in bubble.css.
const FULL_SCREEN = "(max-width: 480px), (max-height: 480px)";

/**
 * Black or white. By WCAG's measure, one of them has a contrast of 4.5 or more with any colour.
 * @param {string} color
 */
function textColorOn(color) {
  const digits =
    color.length === 4 ? [...color.slice(1)].map((digit) => digit + digit) : (color.slice(1).match(/../g) ?? []);
  const [red, green, blue] = digits
    .map((pair) => parseInt(pair, 16) / 255)
    .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? "#000" : "#fff";
}

export class Panel {
  entries = h("div", { class: "list" });
  outbox = h("div", { class: "list" });
  announcements = h("div", { class: "unseen", role: "status", "aria-atomic": "false" });
  fullScreen = matchMedia(FULL_SCREEN);
  isAtEnd = true;
  #problem = h("p", { class: "problem", role: "alert" });
  #actions;

  /**
   * @param {Config} config
   * @param {Actions} actions
   */
  constructor({ words, color, greeting, suggestions }, actions) {
    this.#actions = actions;
    this.launcher = iconButton("chat", words.open, {
      class: "launcher",
      "aria-haspopup": "dialog",
      onclick: () => actions.setOpen(true),
    });
    this.afresh = h("button", { type: "button", class: "afresh", onclick: actions.startAfresh }, words.afresh);
    this.input = h("textarea", {
      rows: 1,
      dir: "auto",
      "aria-label": words.placeholder,
      placeholder: words.placeholder,
      enterkeyhint: "send",
      oninput: actions.typed,
    });
    this.suggestions = h(
      "div",
      { class: "suggestions" },
      suggestions?.map((text) => this.#suggestion(text)),
    );
    this.addressForm = this.#addressForm(words);
    const content = h(
      "div",
      { class: "list" },
      greeting && replyView(words.title, greeting).element,
      this.suggestions,
      this.entries,
      this.outbox,
      this.addressForm,
    );
    // Answers are announced once they are whole, and not piece by piece.
    const log = h(
      "div",
      { class: "log", role: "log", "aria-live": "off", "aria-label": words.title, tabindex: 0 },
      content,
    );
    const close = iconButton("close", words.close, { onclick: () => actions.setOpen(false) });
    this.dialog = h(
      "section",
      { class: "panel", role: "dialog", "aria-labelledby": "title", "aria-describedby": "notice", hidden: true },
      h("header", {}, h("h2", { id: "title" }, words.title), this.afresh, close),
      h("p", { id: "notice", class: "notice" }, words.notice),
      log,
      this.#problem,
      this.#composer(words),
    );
    this.dialog.addEventListener("keydown", (event) => this.#onKey(event));
    const style = { "--color": color, "--on-color": textColorOn(color) };
    this.element = h(
      "div",
      { class: "bubble", popover: "manual", style },
      this.launcher,
      this.dialog,
      this.announcements,
    );
    this.#keepAtEnd(log, content);
    this.#fitTheScreen();
  }

  /** @param {string} text */
  tell(text) {
    if (this.#problem.textContent !== text) this.#problem.textContent = text;
  }

  /** @param {string} text */
  type(text) {
    this.input.value = text;
    this.#actions.typed();
  }

  /** @param {string} text */
  announce(text) {
    const line = this.announcements.appendChild(h("p", {}, text));
    setTimeout(() => line.remove(), 5000);
  }

  /** @param {string} text */
  #suggestion(text) {
    const onclick = () => {
      this.#actions.send(text);
      this.input.focus();
    };
    return h("button", { type: "button", onclick }, text);
  }

  /** @param {Words} words */
  #composer(words) {
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      if (this.#actions.send(this.input.value)) this.type("");
    };
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) onsubmit(event);
    });
    return h(
      "form",
      { class: "composer", onsubmit },
      this.input,
      iconButton("send", words.send, { type: "submit", class: "send" }),
    );
  }

  /** @param {Words} words */
  #addressForm(words) {
    const input = h("input", { id: "address", autocomplete: "email", required: true, maxlength: 200 });
    const onsubmit = async (/** @type {Event} */ event) => {
      event.preventDefault();
      if (!(await this.#actions.leaveAddress(input.value))) return;
      input.value = "";
      focusUnlessTyping(this.input);
    };
    return h(
      "form",
      { class: "address", hidden: true, onsubmit },
      h("label", { for: "address", class: "note" }, words.address),
      input,
      h("button", {}, words.send),
    );
  }

  /**
   * @param {HTMLElement} log
   * @param {HTMLElement} content
   */
  #keepAtEnd(log, content) {
    let top = 0;
    log.addEventListener("scroll", () => {
      const isNearEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      if (isNearEnd || log.scrollTop < top) this.isAtEnd = isNearEnd;
      top = log.scrollTop;
    });
    const observer = new ResizeObserver(() => {
      if (this.isAtEnd) log.scrollTop = log.scrollHeight;
    });
    for (const element of [content, log]) observer.observe(element);
  }

  /** A phone's keyboard covers the page without making it smaller. */
  #fitTheScreen() {
    const fit = () => {
      const { height, offsetTop, scale } = visualViewport ?? {};
      this.dialog.setAttribute("aria-modal", String(this.fullScreen.matches));
      this.element.style.setProperty("--height", scale === 1 ? `${height}px` : "100%");
      this.element.style.setProperty("--top", scale === 1 ? `${offsetTop}px` : "0px");
    };
    for (const type of ["resize", "scroll"]) visualViewport?.addEventListener(type, fit);
    fit();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.key === "Escape" && !event.isComposing) this.#actions.setOpen(false);
    if (event.key !== "Tab" || !this.fullScreen.matches) return;
    // It covers the page, so focus must not go behind it.
    const controls = /** @type {NodeListOf<HTMLElement>} */ (this.dialog.querySelectorAll("button, textarea"));
    const stops = [...controls].filter((one) => one.offsetParent);
    if (event.shiftKey) stops.reverse();
    if (event.target !== stops.at(-1)) return;
    event.preventDefault();
    stops[0].focus();
  }
}
