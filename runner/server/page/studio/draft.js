// What is on the screen, and what it started from. The server works out the difference, and merges it with the files.

import { decode, encode, keysOf, over, same, setOrder, valueAt } from "./ordered.js";
import { isMap } from "./shapes.js";

/** @import { Path } from "./ordered.js" */
/** @import { DraftBody, Found, Opened } from "./types.js" */

const MAX_UNDO = 200;
const PAUSE_BETWEEN_STEPS_MS = 1500;

export class Draft {
  /** This file's own settings, as they are on the screen and as the edits found them. @type {any} */
  values;
  /** @type {any} */
  #base;
  /** @type {DraftBody["renames"]} */
  #renames = [];
  /** Null until it is edited. @type {DraftBody["soul"]} */
  soulEdit = null;
  /** @type {DraftBody["traits"]} */
  traits = {};
  /** Plain JSON that other parts keep, undo and send with the draft. Call `beginEdit` first. @type {NonNullable<DraftBody["extras"]>} */
  extras = {};
  /** @type {DraftBody["baseTraits"]} */
  #baseTraits = {};
  /** Each step holds its own base, so going back never undoes someone else's change. @type {DraftBody[]} */
  #past = [];
  /** @type {DraftBody[]} */
  #future = [];
  #lastEdit = { what: "", at: 0 };
  #isInStep = false;
  #changed;

  /** @param {Opened} opened @param {() => void} changed Called once after the edits that are made together. */
  constructor(opened, changed) {
    this.opened = opened;
    this.bases = opened.bases;
    this.soul = opened.soul;
    this.#changed = changed;
    this.reset();
  }

  /** The request body that stands for the draft. @returns {DraftBody} */
  get body() {
    const rest = {
      renames: this.#renames,
      soul: this.soulEdit,
      traits: this.traits,
      baseTraits: this.#baseTraits,
      extras: this.extras,
    };
    return { base: encode(this.#base), values: encode(this.values), ...structuredClone(rest) };
  }

  /** @param {DraftBody} body */
  load(body) {
    const { base, values, renames, soul, traits, baseTraits, extras = {} } = structuredClone(body);
    this.extras = extras;
    [this.#base, this.values, this.#renames] = [decode(base), decode(values), renames];
    [this.soulEdit, this.traits, this.#baseTraits] = [soul, traits, baseTraits];
  }

  /** Back to the files as they were last opened. */
  reset() {
    const values = this.opened.values ?? {};
    this.load({ base: values, values, renames: [], soul: null, traits: {}, baseTraits: {} });
  }

  get isChanged() {
    return !same(this.#base, this.values) || Boolean(this.soulEdit) || Object.keys(this.traits).length > 0;
  }

  /** Call before an edit. Edits in one event are one step to undo, and so is unbroken typing in one place. @param {string} [what] */
  beginEdit(what = "") {
    if (this.#isInStep) return;
    const isTyping = what && what === this.#lastEdit.what && Date.now() - this.#lastEdit.at < PAUSE_BETWEEN_STEPS_MS;
    if (!isTyping) this.#past = [...this.#past.slice(1 - MAX_UNDO), this.body];
    this.#future = [];
    this.#lastEdit = { what, at: Date.now() };
    this.#isInStep = true;
    queueMicrotask(() => {
      this.#isInStep = false;
      this.#changed();
    });
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** Use `studio.undo()`, which also draws the result. */
  undo() {
    this.#step(this.#past, this.#future);
  }

  redo() {
    this.#step(this.#future, this.#past);
  }

  /** @param {DraftBody[]} from @param {DraftBody[]} to */
  #step(from, to) {
    const body = from.pop();
    if (!body) return;
    to.push(this.body);
    this.load(body);
    this.#lastEdit.what = "";
  }

  /** Once `sent` is saved, only what was typed after it is still a change. @param {DraftBody} sent */
  rebase(sent) {
    const now = this.body;
    const soul = sent.soul && { ...sent.soul, base: sent.soul.text, text: now.soul?.text ?? sent.soul.base };
    const traits = Object.entries(now.traits).filter(([name, level]) => level !== sent.traits[name]);
    this.load({
      base: sent.values,
      values: now.values,
      renames: now.renames.slice(sent.renames.length),
      soul: soul ? (soul.text === soul.base ? null : soul) : now.soul,
      traits: Object.fromEntries(traits),
      baseTraits: { ...now.baseTraits, ...sent.traits },
    });
    [this.#past, this.#future, this.#lastEdit.what] = [[], [], ""];
  }

  /** @param {Path} path */
  inherited(path) {
    return valueAt(
      this.bases.reduce((nearer, base) => over(nearer, decode(base.values)), {}),
      path,
    );
  }

  /** The value in effect: this file's own over its bases'. @param {Path} path */
  get(path) {
    return valueAt(over(this.values, this.inherited([])), path);
  }

  /** The keys of a map in the file's order, which Object.keys does not keep. @param {Path} path */
  keys(path) {
    return keysOf(this.get(path));
  }

  /** @param {Path} path */
  isOwn(path) {
    return valueAt(this.values, path) !== undefined;
  }

  /** The base that a value comes from, if it is not this file's own. @param {Path} path */
  baseOf(path) {
    if (this.isOwn(path) || this.get(path) === undefined) return undefined;
    return this.bases.find((base) => valueAt(base.values, path) !== undefined)?.file;
  }

  /** A list replaces the base's whole, so changing one item copies them all. @param {Path} path @returns {[any, any]} */
  #placeOf(path) {
    const parent = path.slice(0, -1).reduce((at, step, index) => {
      const needsList = typeof path[index + 1] === "number";
      if (!Object.hasOwn(at, step) || !(needsList ? Array.isArray(at[step]) : isMap(at[step]))) {
        const shown = this.get(path.slice(0, index + 1));
        this.#put(at, path.slice(0, index + 1), needsList ? decode(Array.isArray(shown) ? shown : []) : {});
      }
      return at[step];
    }, this.values);
    return [parent, path.at(-1)];
  }

  /** A new key goes last, but one that was emptied and is typed again goes back to its place. @param {any} parent @param {Path} path @param {any} value */
  #put(parent, path, value) {
    const key = String(path.at(-1));
    if (!Array.isArray(parent) && !Object.hasOwn(parent, key)) {
      const [keys, before] = [keysOf(parent), keysOf(valueAt(this.#base, path.slice(0, -1)))];
      const next = before.includes(key) && before.slice(before.indexOf(key)).find((one) => keys.includes(one));
      keys.splice(next ? keys.indexOf(next) : keys.length, 0, key);
      setOrder(parent, keys);
    }
    parent[key] = value;
  }

  /** @param {Path} path @param {any} value */
  set(path, value) {
    this.beginEdit(typeof value === "object" ? "" : JSON.stringify(path));
    // Typing a value back to what it was is no change, however the file spells it.
    const before = valueAt(this.#base, path);
    const isAsBefore = typeof before === "number" && String(before) === value;
    this.#put(this.#placeOf(path)[0], path, isAsBefore ? before : decode(value));
  }

  /** @param {Path} path @param {(above: Path) => boolean} [isScaffold] Says which maps are there only to hold what was added. */
  remove(path, isScaffold = () => false) {
    this.beginEdit();
    const [parent, last] = this.#placeOf(path);
    if (Array.isArray(parent)) return void parent.splice(last, 1);
    delete parent[last];
    const above = path.slice(0, -1);
    const isNew = above.length && valueAt(this.#base, above) === undefined;
    if (isNew && !Object.keys(parent).length && (isScaffold(above) || this.inherited(above)))
      this.remove(above, isScaffold);
  }

  /** Whether it can be moved or renamed here. A key that a base has keeps the base's name and place. @param {Path} path */
  canRearrange(path) {
    return (
      this.get(path) !== undefined &&
      (path.some((step) => typeof step === "number") || this.inherited(path) === undefined)
    );
  }

  /** Puts a key or an item at `index` among its siblings. Says whether it could. @param {Path} path @param {number} index */
  move(path, index) {
    if (!this.canRearrange(path)) return false;
    this.beginEdit();
    const [parent, last] = this.#placeOf(path);
    if (Array.isArray(parent)) parent.splice(index, 0, ...parent.splice(last, 1));
    else {
      const others = this.keys(path.slice(0, -1)).filter((key) => key !== last);
      setOrder(parent, [...others.slice(0, index), last, ...others.slice(index)]);
    }
    return true;
  }

  /** Gives a key another name, in its place and with its comments. Says whether it could. @param {Path} path @param {string} name */
  rename(path, name) {
    if (!name || !this.canRearrange(path) || this.get([...path.slice(0, -1), name]) !== undefined) return false;
    this.beginEdit();
    const [parent, last] = this.#placeOf(path);
    setOrder(
      parent,
      keysOf(parent).map((key) => (key === last ? name : key)),
    );
    parent[name] = parent[last];
    delete parent[last];
    this.#renames.push({ setting: path, to: name });
    return true;
  }

  /** Null drops the edit. @param {string | null} text */
  setSoulText(text) {
    this.beginEdit("soul");
    const from = this.soulEdit ?? (this.soul && { file: this.soul.file, base: this.soul.text });
    this.soulEdit = from && text !== null && text !== from.base ? { file: from.file, base: from.base, text } : null;
  }

  /** @param {string} name @param {number} level */
  setTrait(name, level) {
    this.beginEdit(`trait ${name}`);
    if (!(name in this.traits))
      this.#baseTraits[name] = this.opened.traits.find((trait) => trait.name === name)?.level ?? null;
    if (level === (this.#baseTraits[name] ?? 0.5) && this.soul?.file === this.opened.soul?.file)
      delete this.traits[name];
    else this.traits[name] = level;
  }

  /** A draft may name another soul or base. Says whether they differ from those on the screen. @param {Found} found */
  learn({ bases, soul = null }) {
    if (!bases) return false;
    const isSame =
      same(bases, this.bases) &&
      soul?.file === this.soul?.file &&
      (Boolean(this.soulEdit) || soul?.text === this.soul?.text);
    Object.assign(this, { soul, bases });
    return !isSame;
  }
}
