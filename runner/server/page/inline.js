// Markdown within a line, in one pass.

import { h } from "./dom.js";

const MARK = /\\[!-/:-@[-`{-~]|`+|\*+|_+|~~|!?\[|\]|\n|<br ?\/?>|https?:\/\/[^\s<>[\]`*]+/g;
const TARGET = /\(([^\s()]{0,2000}(?:\([^\s()]{0,200}\)[^\s()]{0,2000})?)(?: "[^"\n]{0,200}")?\)/y;
const WORD = /[\p{L}\p{N}]/u;
// This bounds both the search for an opening mark and how deep elements nest.
const MAX_OPEN = 16;

export function link(address, children) {
  let url;
  try {
    url = new URL(address);
  } catch {}
  if (!["http:", "https:", "mailto:"].includes(url?.protocol)) return h("span", {}, children);
  return h("a", { href: url.href, title: url.href, target: "_blank", rel: "noopener noreferrer" }, children);
}

/** For each run of backticks, where the next of the same length starts. */
function codeEnds(text) {
  const ends = new Map(), last = new Map();
  for (const { 0: run, index } of text.matchAll(/`+/g)) {
    ends.set(last.get(run), index);
    last.set(run, index);
  }
  return ends;
}

function withoutPunctuation(address) {
  const marks = address.includes("(") ? ".,;:!?'\"" : ".,;:!?'\")";
  let end = address.length;
  while (marks.includes(address[end - 1])) end--;
  return address.slice(0, end);
}

/** One text node for each stretch of text, however many marks in it came to nothing. */
function joined(parts) {
  const nodes = [];
  for (const part of parts) {
    if (typeof part === "string" && typeof nodes.at(-1) === "string") nodes[nodes.length - 1] += part;
    else if (part) nodes.push(part);
  }
  return nodes;
}

export function inline(text) {
  const parts = [], ends = codeEnds(text);
  let open = [], at = 0;

  function begin(mark) {
    if (open.push({ mark, index: parts.push(mark) - 1 }) > MAX_OPEN) open.shift();
  }

  const contentOf = (position) => joined(parts.splice(open.splice(position)[0].index).slice(1));

  function emphasis(mark, before = " ", after = " ") {
    const inWord = (neighbour) => mark[0] === "_" && WORD.test(neighbour);
    while (mark && before.trim() && !inWord(after)) {
      const position = open.findLastIndex((one) => mark.startsWith(one.mark));
      if (position < 0) break;
      const opening = open[position].mark;
      const content = contentOf(position);
      parts.push(h(opening === "~~" ? "del" : opening.length === 1 ? "em" : "strong", {}, content));
      mark = mark.slice(opening.length);
    }
    if (!mark || mark.length > 3 || !after.trim() || inWord(before)) return parts.push(mark);
    begin(mark.slice(0, 2));
    if (mark[2]) begin(mark[2]);
  }

  function endLink() {
    const position = open.findLastIndex((one) => one.mark.endsWith("["));
    TARGET.lastIndex = at;
    const target = position >= 0 && TARGET.exec(text);
    if (!target) {
      if (position >= 0) open.splice(position, 1);
      return parts.push("]");
    }
    // An image becomes a link to it: loading it would tell another site what was said.
    const isImage = open[position].mark === "![";
    const content = contentOf(position).map((part) => (part.matches?.("a, :has(a)") ? part.textContent : part));
    parts.push(link(target[1], [isImage && "Image: ", content.length ? content : target[1]]));
    open = open.filter((one) => !one.mark.endsWith("["));
    at += target[0].length;
  }

  for (;;) {
    MARK.lastIndex = at;
    const found = MARK.exec(text);
    parts.push(text.slice(at, found?.index));
    if (!found) return joined(parts);
    const { 0: mark, index } = found;
    at = index + mark.length;
    if (mark[0] === "\\") parts.push(mark[1]);
    else if (mark === "\n" || mark[0] === "<") parts.push(h("br"));
    else if (mark.startsWith("http")) {
      const address = withoutPunctuation(mark);
      parts.push(link(address, address), mark.slice(address.length));
    } else if (mark[0] === "`" && ends.has(index)) {
      parts.push(h("code", {}, text.slice(at, ends.get(index))));
      at = ends.get(index) + mark.length;
    } else if (mark[0] === "`") parts.push(mark);
    else if (mark === "]") endLink();
    else if (mark.endsWith("[")) begin(mark);
    else emphasis(mark, text[index - 1], text[at]);
  }
}
