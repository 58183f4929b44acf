// The field for a name. The server says what else must change with it.

import { api } from "../../api.js";
import { announce, fill, h, messageOf } from "../../dom.js";
import { pointerReleased } from "../pointer.js";
import { labelled, textInput } from "./fields.js";

/** @import { Path } from "../ordered.js" */
/** @import { View } from "./view.js" */
/** @typedef {{kind: "tool" | "seat" | "parameter", at: Path, from: string}} Named */

/** @param {View} view @param {Named} named @param {string} to */
async function rename(view, named, to) {
  const { draft, studio } = view;
  /** @type {{edits: {setting: Path, value?: unknown, to?: string}[], inTests: boolean}} */
  const { edits, inTests } = await api("POST", `${studio.route}/rename-edits`, {
    ...studio.body,
    rename: { ...named, to },
  });
  // Leaving the field by a click is what starts a rename.
  await pointerReleased();
  for (const edit of edits) {
    if (edit.to === undefined) draft.set(edit.setting, edit.value);
    else if (draft.rename(edit.setting, edit.to)) view.moveState(edit.setting, [...edit.setting.slice(0, -1), edit.to]);
  }
  // The save makes the same change in the agent's test files.
  if (inTests)
    draft.extras.renamed = [.../** @type {string[][]} */ (draft.extras.renamed ?? []), [named.kind, named.from, to]];
  announce(`${named.from} is now called ${to}.`);
}

/** @param {View} view @param {string} label @param {Named} named @param {(name: string) => void} [renamed] */
export function nameField(view, label, named, renamed) {
  const refusal = h("p", { class: "note danger", role: "alert" });
  const input = textInput(named.from, () => fill(refusal), { "data-name": named.kind });
  input.addEventListener("change", async () => {
    const to = input.value.trim().replace(/\s+/g, "_");
    if (to === named.from || !input.isConnected) return;
    try {
      await rename(view, named, to);
      renamed?.(to);
      view.redraw();
    } catch (error) {
      fill(refusal, `It is still called ${named.from}. ${messageOf(error)}`);
    }
  });
  const field = labelled(label, input);
  field.append(refusal);
  return field;
}

/** `wanted` as a name that files and models accept, with a number if it is `taken`. @param {string} wanted @param {string[]} taken */
export function freeName(wanted, taken) {
  const plain = wanted
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_");
  const stem = plain
    .replace(/^_|_$/g, "")
    .replace(/^(?![a-z])/, "value_")
    .replace(/_$/, "")
    .slice(0, 48);
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}_${number}`;
  return name;
}
