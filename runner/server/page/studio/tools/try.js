// "Try this tool": runs the draft's tool with typed arguments, and shows what the model would get.

import { api } from "../../api.js";
import { fill, focusUnlessTyping, h, messageOf } from "../../dom.js";
import { button, group, hint, labelled, select, textInput } from "./fields.js";

/** @import { Schema } from "../shapes.js" */
/** @import { Tool } from "./tool.js" */
/** @typedef {{name: string, parameters: Schema}} Offered */
/** @typedef {{status: string, text?: string, changes?: boolean, asksPerson?: boolean}} Outcome */

/** @param {Schema} parameters @param {Record<string, string>} typed */
function argumentFields({ properties = {}, required = [] }, typed) {
  return Object.entries(properties).map(([name, { type, enum: choices, description }]) => {
    const change = (/** @type {string} */ text) => Object.assign(typed, { [name]: text });
    const options =
      type === "boolean"
        ? [
            ["true", "Yes"],
            ["false", "No"],
          ]
        : choices?.map((one) => [String(one), String(one)]);
    const placeholder = type === "array" ? '["one", "two"]' : type === "object" ? '{"name": "value"}' : null;
    const input = options
      ? select(options, typed[name] ?? "", change)
      : textInput(typed[name] ?? "", change, { placeholder });
    return labelled(required.includes(name) ? name : `${name} (optional)`, input, { help: description });
  });
}

/** @param {Tool} tool */
export function trialPanel(tool) {
  const { studio } = tool.view;
  const typed = tool.view.state(["trial", ...tool.path], /** @type {Record<string, string>} */ ({}));
  const [form, result] = [
    h("div", { class: "guided-contents" }),
    h("div", { class: "stack guided-contents", role: "status" }),
  ];
  // A question about the earlier values must not be answered for these.
  form.addEventListener("input", () => fill(result));
  const seat = tool.owner.filter((_, index) => index % 2);

  /** @template T @param {object} more @param {(answer: T) => void} show */
  async function send(more, show) {
    fill(result, hint("Working…"));
    try {
      show(await api("POST", `${studio.route}/try-tool`, { ...studio.body, tool: tool.name, seat, ...more }));
    } catch (error) {
      fill(result, h("p", { class: "note danger studio-hint" }, messageOf(error)));
    }
    result.scrollIntoView({ block: "nearest" });
  }

  /** @param {{name: string, args: object, confirmed?: boolean}} call */
  function run(call) {
    return send({ call }, (/** @type {Outcome} */ { status, text, changes, asksPerson }) => {
      if (status === "confirm") {
        const why = changes
          ? "This tool changes something, and trying it does so for real."
          : "With these values, a person is asked first.";
        const cancel = button("Cancel", () => fill(result, hint("Nothing was run.")));
        fill(
          result,
          h("p", { class: "note warn" }, why),
          h(
            "div",
            { class: "row" },
            button("Run it for real", () => run({ ...call, confirmed: true })),
            cancel,
          ),
        );
        return void focusUnlessTyping(cancel);
      }
      fill(
        result,
        h("strong", {}, status === "done" ? "The model would get:" : "It did not work. The model would get:"),
        h("pre", { class: "guided-result", tabindex: 0 }, text || "(nothing)"),
        hint(
          asksPerson
            ? "In a conversation, this call waits for a person's approval."
            : "In a conversation, nobody is asked about this call.",
        ),
      );
    });
  }

  /** @param {Offered[]} tools @param {string} chosen */
  function draw(tools, chosen) {
    const { name, parameters } = tools.find((one) => one.name === chosen) ?? tools[0];
    const args = () =>
      Object.fromEntries(Object.entries(typed).filter(([key, text]) => text && key in (parameters.properties ?? {})));
    fill(result);
    fill(
      form,
      group(
        "Values to try",
        null,
        tools.length > 1 &&
          labelled(
            "Which of its tools",
            select(
              tools.map((one) => [one.name, one.name]),
              name,
              (other) => draw(tools, other),
            ),
          ),
        argumentFields(parameters, typed),
        h(
          "div",
          {},
          button("Run", () => run({ name, args: args() }), { class: "button primary" }),
        ),
      ),
    );
    /** @type {HTMLElement | null} */ (form.querySelector(".input, button"))?.focus();
  }

  const open = () => send({}, (/** @type {{tools: Offered[]}} */ { tools }) => draw(tools, ""));
  return h("div", { class: "stack" }, h("div", {}, button("Try this tool", open)), form, result);
}
