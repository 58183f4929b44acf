// The frame of the page: signing in, the navigation, and the view that the address names.

import { ownerAlerts } from "./alerts.js";
import { api, forgetToken, holdToken, rememberedToken, rememberToken, token, urlOf } from "./api.js";
import { fill, focusUnlessTyping, h, messageOf } from "./dom.js";
import { iconButton } from "./icons.js";
import { forgetAgent } from "./last-agent.js";
import { signInView, takeTokenFromAddress } from "./signin.js";
import { may, onRefresh, refresh, state } from "./state.js";
import { addressOf, resolveAddress, VIEWS } from "./views.js";
import { person } from "./wording.js";

const REFRESH_MS = 2500;
const HIDDEN_REFRESH_MS = 15_000;
const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const nav = h("nav", { "aria-label": "Main" });
const trouble = h("p", { class: "note warn trouble", role: "status" });
const closed = h("p", { class: "note warn trouble", role: "status" });
/** @type {Record<string, HTMLElement>} */
const counts = { approvals: h("span", { class: "count" }), conversations: h("span", { class: "count" }) };
let main = h("main");
/** What the view's `mount` gave. @type {unknown} */
let mounted;
let title = "";
let countedAt = 0;
let isRemembered = false;

/** @param {unknown} given */
const cleanUp = (given) => typeof given === "function" && given();

/** @param {Event} [event] */
async function show(event) {
  if (!state.me) return;
  const { name, agent, parts, tabs, refusal } = resolveAddress();
  const view = VIEWS[name];
  closed.textContent = refusal;
  fill(
    nav,
    tabs.map((tab) =>
      h(
        "a",
        { href: addressOf(tab, agent), "aria-current": tab === (view.under ?? name) ? "page" : null },
        VIEWS[tab].title,
        counts[tab],
      ),
    ),
  );
  title = `${view.title} · agentrun`;
  showCount();
  cleanUp(mounted);
  mounted = null;
  // A new element each time, so that a slow view cannot draw over the next one.
  const mine = h("main", { tabindex: -1, "aria-label": view.title });
  main.replaceWith(mine);
  main = mine;
  if (event) mine.focus();
  try {
    const given = await view.mount(mine, agent, parts);
    if (main === mine) mounted = given;
    else cleanUp(given);
    if (matchMedia("(pointer: fine)").matches && name === "chat") focusUnlessTyping(messageBoxIn(mine));
  } catch (error) {
    const home = name === "studio" && h("p", {}, h("a", { href: "#/studio-home" }, "See all agents"));
    fill(
      mine,
      h("div", { class: "sheet stack" }, h("p", { class: "note danger", role: "alert" }, messageOf(error)), home),
    );
  }
}

/** @param {HTMLElement} view @returns {HTMLElement | null} */
const messageBoxIn = (view) => view.querySelector(".composer textarea");

function showCount() {
  for (const [tab, many] of Object.entries({
    approvals: state.approvals.length,
    conversations: state.customersWaiting,
  })) {
    fill(counts[tab], many > 0 && [String(many), h("span", { class: "unseen" }, " waiting")]);
  }
  const all = state.approvals.length + state.customersWaiting;
  if (state.me && title) document.title = all > 0 ? `(${all}) ${title}` : title;
}

/** @param {string} [problem] */
function showSignIn(problem) {
  cleanUp(mounted);
  mounted = null;
  Object.assign(state, { me: null, agents: [], approvals: [], customersWaiting: 0 });
  document.title = "Sign in · agentrun";
  fill(app, signInView(problem, enter)).querySelector("input")?.focus();
}

function leave() {
  holdToken("");
  // Loading afresh drops everything of this person's that the page holds.
  location.replace(urlOf("/"));
}

function forget() {
  forgetToken();
  forgetAgent();
}

function signOut() {
  forget();
  leave();
}

/** A tab that was asleep may have missed the news, so this is also asked when it wakes. */
function followSignOut() {
  if (state.me && isRemembered && rememberedToken() === "") leave();
}

async function enter() {
  const mine = token();
  if (!mine) return showSignIn();
  try {
    const me = await api("GET", "/api/me");
    if (mine !== token()) return;
    // Only now, so that a link which does not work signs nobody out.
    isRemembered = rememberToken() !== null;
    state.me = me;
    await refresh();
  } catch (error) {
    if (mine === token()) showSignIn(messageOf(error));
    return;
  }
  if (mine !== token()) return;
  main = h("main");
  fill(
    app,
    h("button", { class: "button skip", onclick: () => (messageBoxIn(main) ?? main).focus() }, "Skip to the content"),
    h(
      "header",
      { class: "top" },
      h(
        "span",
        { class: "brand" },
        h("img", { src: urlOf("/page/icon.svg"), alt: "", width: 24, height: 24 }),
        h("span", {}, "agentrun"),
      ),
      nav,
      h("span", { class: "who muted small" }, person(state.me?.user)),
      iconButton("leave", "Sign out", signOut),
    ),
    trouble,
    closed,
    ownerAlerts(),
    main,
  );
  show();
}

async function keepFresh() {
  if (state.me && !document.hidden) {
    const problem = await refresh().then(() => "", messageOf);
    if (trouble.textContent !== problem) trouble.textContent = problem;
  } else if (state.me && (may("review") || may("approve")) && Date.now() - countedAt > HIDDEN_REFRESH_MS) {
    // Staff work in other tabs, where the title is all that they see of this one.
    countedAt = Date.now();
    await refresh({ redraw: false }).then(showCount, () => {});
  }
  setTimeout(keepFresh, REFRESH_MS);
}

onRefresh(nav, showCount);
addEventListener("hashchange", show);
addEventListener("signed-out", (event) => {
  if (rememberedToken() === token()) forget();
  holdToken("");
  showSignIn(/** @type {CustomEvent<string>} */ (event).detail);
});
addEventListener("storage", ({ newValue }) => newValue === null && state.me && leave());
addEventListener("pageshow", followSignOut);
addEventListener("visibilitychange", followSignOut);
takeTokenFromAddress();
await enter();
setTimeout(keepFresh, REFRESH_MS);
