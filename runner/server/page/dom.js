// Elements are built from nodes and never parsed from text, so no text can become markup.

/** @typedef {Node | string | number | false | null | undefined | readonly Child[]} Child */
/**
 * `on...` is a listener, `style` a map of properties, and anything else an attribute.
 * @typedef {{[Name in keyof HTMLElementEventMap as `on${Name}`]?: ((event: HTMLElementEventMap[Name]) => unknown) | null}
 *   & {style?: Record<string, string | number> | null, [name: string]: unknown}} Attributes
 */

const PROPERTIES = new Set(["value", "checked", "selected", "muted"]);

/**
 * Replaces the children. Lists are flattened; null, undefined and false are left out.
 * @template {ParentNode} T
 * @param {T} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of /** @type {unknown[]} */ (children).flat(Infinity)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Attributes | null | undefined} attrs
 * @param {Child[]} children
 */
function build(element, attrs, children) {
  // Children come first, so that a select can take its value.
  fill(element, children);
  const entries = Object.entries(attrs ?? {}).filter(([, value]) => value != null);
  for (const [name, value] of entries) {
    if (PROPERTIES.has(name) || name === "style") continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2).toLowerCase(), /** @type {() => void} */ (value));
    else if (name.startsWith("aria-") || typeof value !== "boolean") element.setAttribute(name, String(value));
    else element.toggleAttribute(name, value);
  }
  // The content security policy forbids the style attribute, but not this.
  for (const [name, value] of Object.entries(attrs?.style ?? {})) element.style.setProperty(name, String(value));
  for (const [name, value] of entries) if (PROPERTIES.has(name)) Reflect.set(element, name, value);
  return element;
}

/**
 * h("button", {class: "button", onclick: save, disabled: false, style: {"--share": 0.5}}, "Save")
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | null} [attrs]
 * @param {...Child} children
 */
export function h(tag, attrs, ...children) {
  return build(document.createElement(tag), attrs, children);
}

/**
 * The same for SVG.
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | null} [attrs]
 * @param {...Child} children
 */
export function s(tag, attrs, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attrs, children);
}

let count = 0;

export function uniqueId() {
  return `id-${++count}`;
}

/**
 * Has a screen reader say it.
 * @param {string} text
 */
export function announce(text) {
  const line = h("p", {}, text);
  document.getElementById("announcements")?.append(line);
  setTimeout(() => line.remove(), 5000);
}

/**
 * For a move that has waited for the server: the person may have begun to type elsewhere. Says whether it moved.
 * @param {HTMLElement | null | undefined} element
 */
export function focusUnlessTyping(element) {
  const active = document.activeElement;
  if (!element || (active !== element && active?.matches(":read-write"))) return false;
  element.focus();
  return true;
}

/**
 * What a caught error says.
 * @param {unknown} error
 */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * The `status` and `code` of a caught error, which it has if a call to the server failed.
 * @param {unknown} error
 */
export const failureOf = (error) => /** @type {Error & {status?: number, code?: string}} */ (error);
