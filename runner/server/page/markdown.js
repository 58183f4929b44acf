// Markdown's blocks as DOM nodes, for text that arrives in pieces.

import { fill, h } from "./dom.js";
import { inline } from "./inline.js";

const FENCE = /^( {0,3})(`{3,}(?!`)(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6})[ \t]/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^ {0,3}(?:[-*+]|(\d{1,9})[.)])[ \t]/;
// Each level reads its lines again, so a limit keeps the time linear.
const MAX_DEPTH = 8;

const indentOf = (line) => line.length - line.trimStart().length;
const dedent = (line, max) => line.slice(Math.min(max, indentOf(line)));
const isRule = (line) => /^(?:-{3,}|\*{3,}|_{3,})$/.test(line.replaceAll(" ", ""));
const cellsOf = (line) => line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/).map((cell) => cell.trim());
const isTable = (lines, at) => lines[at].includes("|") && lines[at + 1]?.includes("|") && cellsOf(lines[at + 1]).every((cell) => /^:?-+:?$/.test(cell));

function firstFrom(lines, at, ends) {
  while (at < lines.length && !ends(lines[at], at)) at++;
  return at;
}

// Each reader gives a node and the number of the line after it.

function code(lines, at) {
  const [, indent, fence] = FENCE.exec(lines[at]);
  const end = firstFrom(lines, at + 1, (line) => line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim()));
  const text = lines.slice(at + 1, end).map((line) => dedent(line, indent.length)).join("\n");
  return [h("pre", { tabindex: 0 }, h("code", {}, text)), end + 1];
}

function heading(lines, at) {
  const [start, marks] = HEADING.exec(lines[at]);
  // The page has the first level.
  return [h(`h${Math.min(6, marks.length + 1)}`, {}, inline(lines[at].slice(start.length))), at + 1];
}

function quote(lines, at, depth) {
  const end = firstFrom(lines, at, (line) => !QUOTE.test(line));
  return [h("blockquote", {}, nodesOf(lines.slice(at, end).map((line) => line.replace(QUOTE, "")), depth + 1)), end];
}

function list(lines, at, depth) {
  const first = ITEM.exec(lines[at])[1], items = [];
  for (let item; (item = ITEM.exec(lines[at] ?? "")) && !item[1] === !first; ) {
    const indent = indentOf(lines[at]), width = item[0].length;
    const end = firstFrom(lines, at + 1, (line) => line.trim() && indentOf(line) < indent + 2);
    const own = [lines[at].slice(width), ...lines.slice(at + 1, end).map((line) => dedent(line, width))];
    items.push(h("li", {}, nodesOf(own, depth + 1)));
    at = end;
  }
  return [h(first ? "ol" : "ul", { start: first }, items), at];
}

function table(lines, at) {
  const sides = cellsOf(lines[at + 1]).map((cell) => (cell.endsWith(":") ? (cell[0] === ":" ? "center" : "right") : null));
  const row = (line, tag) => h("tr", {}, cellsOf(line).map((cell, index) => h(tag, { class: sides[index] }, inline(cell))));
  const end = firstFrom(lines, at + 2, (line) => !line.includes("|"));
  const body = h("tbody", {}, lines.slice(at + 2, end).map((line) => row(line, "td")));
  return [h("div", { class: "scrolls", tabindex: 0 }, h("table", {}, h("thead", {}, row(lines[at], "th")), body)), end];
}

function paragraph(lines, at, depth) {
  const end = firstFrom(lines, at + 1, (line, index) => !line.trim() || readerOf(lines, index, depth));
  return [h("p", {}, inline(lines.slice(at, end).join("\n"))), end];
}

function readerOf(lines, at, depth) {
  const line = lines[at];
  if (FENCE.test(line)) return code;
  if (HEADING.test(line)) return heading;
  if (isRule(line)) return () => [h("hr"), at + 1];
  if (depth < MAX_DEPTH && QUOTE.test(line)) return quote;
  if (depth < MAX_DEPTH && ITEM.test(line)) return list;
  return isTable(lines, at) ? table : null;
}

function blocksOf(lines, depth) {
  const blocks = [];
  for (let start = 0; (start = firstFrom(lines, start, (line) => line.trim())) < lines.length; ) {
    const [node, end] = (readerOf(lines, start, depth) ?? paragraph)(lines, start, depth);
    blocks.push({ node, start });
    start = end;
  }
  return blocks;
}

const nodesOf = (lines, depth) => blocksOf(lines, depth).map((block) => block.node);

export class Markdown {
  element = h("div", { class: "markdown" });
  text = "";
  // Only the last two blocks can still change, so only they are drawn again.
  #tail = "";
  #drawn = [];
  #timer = null;

  add(piece) {
    this.text += piece;
    this.#tail += piece;
    // A long block is drawn less often, so that the work in a second stays the same.
    this.#timer ??= setTimeout(() => this.#draw(), 30 + this.#tail.length / 25);
  }

  /** Shows `text` as the whole of it, at once. */
  finish(text = this.text) {
    if (text !== this.text) {
      fill(this.element);
      this.text = this.#tail = text;
    }
    this.#draw();
  }

  #draw() {
    clearTimeout(this.#timer);
    this.#timer = null;
    const lines = this.#tail.split(/\r?\n/), blocks = blocksOf(lines, 0), open = blocks.slice(-2);
    for (const { node } of this.#drawn) node.remove();
    for (const { node } of blocks) this.element.append(node);
    this.#drawn = open;
    this.#tail = lines.slice(open[0]?.start).join("\n");
  }
}
