// "Show earlier messages", at the top of a transcript that is read from its end.

import { h } from "./dom.js";

export const ROWS_AT_ONCE = 100;

/** @param {() => void} [onclick] */
export const earlierButton = (onclick) =>
  h("button", { type: "button", class: "button earlier", onclick }, "Show earlier messages");

/**
 * Call it before drawing, and what it returns afterwards. `anchor` then stands where it stood, which browsers do not
 * see to at the very top. If `button` has gone with the focus, the scroller has it.
 * @param {HTMLElement} scroller
 * @param {HTMLElement} button
 * @param {Element | undefined} anchor
 */
export function keepPlace(scroller, button, anchor) {
  const top = anchor?.getBoundingClientRect().top ?? 0,
    hadFocus = document.activeElement === button;
  return () => {
    if (anchor?.isConnected) scroller.scrollTop += anchor.getBoundingClientRect().top - top;
    if (hadFocus && !button.isConnected) scroller.focus({ preventScroll: true });
  };
}
