// "Correct this answer": the form, and what it says once the files are written.

import { api, path } from "../api.js";
import { failureOf, fill, focusUnlessTyping, h, messageOf, uniqueId } from "../dom.js";
import { may, refreshSoon, state } from "../state.js";

/** @typedef {{passageFile: string, testFile: string, agentFile?: string, replaced: boolean, inGit: boolean}} Saved */

export function whyNoCorrections() {
  if (state.me?.studio) return "";
  return may("edit")
    ? "Answers cannot be corrected here, because the server was started without --edit."
    : "To correct an answer, your link needs the right to edit.";
}

/**
 * @param {string} title
 * @param {HTMLElement} control
 * @param {string} help
 */
function field(title, control, help) {
  const [id, helpId] = [uniqueId(), uniqueId()];
  control.id = id;
  control.setAttribute("aria-describedby", helpId);
  return h(
    "div",
    { class: "field" },
    h("label", { for: id }, title),
    control,
    h("p", { id: helpId, class: "muted small" }, help),
  );
}

/** @param {Saved} saved */
function savedView({ passageFile, testFile, agentFile, replaced, inGit }) {
  const code = (/** @type {string} */ text) => h("code", {}, text);
  return h(
    "div",
    { class: "note good stack tight", role: "status", tabindex: -1 },
    h(
      "p",
      {},
      h("strong", {}, replaced ? "Saved, in place of the earlier correction." : "Saved."),
      " The next customer who asks this gets it.",
    ),
    h(
      "p",
      {},
      "The answer is in ",
      code(passageFile),
      " and its test in ",
      code(testFile),
      ".",
      agentFile && [" ", code(agentFile), " now names that document."],
    ),
    h(
      "p",
      {},
      "To record the test, run ",
      code(`agentrun test --record ${/^[\w./-]+$/.test(testFile) ? testFile : `"${testFile}"`}`),
    ),
    h(
      "p",
      {},
      inGit ? ["Nothing is committed: ", code("git diff"), " shows the change."] : "These files are not kept in git.",
    ),
  );
}

/**
 * @param {string} conversation
 * @param {{position: number, text: string}} entry
 */
export function correctionView(conversation, { position, text }) {
  if (whyNoCorrections()) return null;
  const opener = h("button", { class: "button", onclick: open }, "Correct this answer");
  const element = h("div", { class: "correction" }, opener);
  const question = h("textarea", { class: "input", rows: 2, required: true, dir: "auto", value: text });
  const answer = h("textarea", { class: "input", rows: 4, required: true, dir: "auto" });
  const problem = h("p", { role: "alert", class: "note" }),
    submit = h("button", { class: "button primary" });
  const form = h(
    "form",
    {
      class: "card stack",
      "aria-label": "Correct this answer",
      onsubmit: save,
      oninput: reset,
      onkeydown: ({ key }) => key === "Escape" && close(),
    },
    field("The question", question, "It goes into git. Take out names, addresses and order numbers."),
    field("The right answer", answer, "Write what any customer who asks this may be told."),
    problem,
    h(
      "div",
      { class: "row" },
      submit,
      h("button", { type: "button", class: "button quiet", onclick: close }, "Cancel"),
    ),
  );
  let confirmed = false,
    isSaving = false;

  function reset() {
    confirmed = false;
    fill(problem);
    fill(submit, "Save the correction");
  }

  function open() {
    reset();
    fill(element, form);
    answer.focus();
    form.scrollIntoView({ block: "nearest" });
  }

  function close() {
    fill(element, opener);
    opener.focus();
  }

  /** @param {Event} event */
  async function save(event) {
    event.preventDefault();
    if (isSaving) return;
    isSaving = true;
    submit.ariaDisabled = "true";
    try {
      const saved = await api("POST", path`/api/conversations/${conversation}/corrections`, {
        position,
        question: question.value,
        answer: answer.value,
        confirmed,
      });
      const view = savedView(/** @type {Saved} */ (saved));
      fill(element, view, opener);
      focusUnlessTyping(view);
      refreshSoon();
    } catch (error) {
      confirmed = failureOf(error).code === "private_details";
      fill(problem, messageOf(error)).className = `note ${confirmed ? "warn" : "danger"}`;
      if (confirmed) fill(submit, "Save anyway");
    } finally {
      isSaving = false;
      submit.ariaDisabled = "false";
    }
  }

  return element;
}
