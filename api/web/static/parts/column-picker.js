// A search box for choosing among thousands of columns, after the ARIA combobox pattern.
import { h, replace, uniqueId } from "../dom.js";
import { count, plural } from "../format.js";
import { field } from "./fields.js";

const MOST_SHOWN = 50;

/** The columns whose names hold every word of `text`, those that start with it first. */
export function search(columns, text) {
  const sought = text.trim().toLowerCase();
  const words = sought.split(/\s+/);
  const closeness = (name) => (name === sought) + name.startsWith(sought);
  return columns
    .filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)))
    .sort((a, b) => closeness(b.name.toLowerCase()) - closeness(a.name.toLowerCase()));
}

export class ColumnPicker {
  #options = [];
  #active = -1;
  #list = h("ul", { role: "listbox", id: uniqueId(), "aria-label": "Columns", tabindex: -1 });
  #footer = h("p", { class: "hint" });
  #popup = h("div", { class: "popup", hidden: true }, this.#list, this.#footer);
  #chips = h("ul", { class: "chips", "aria-live": "polite" });
  #status = h("p", { class: "notice warn", role: "status" });
  #input = h("input", {
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    placeholder: "Type to search the columns",
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    "aria-controls": this.#list.id,
    onclick: () => this.#open(),
    oninput: () => this.#open(),
    onblur: () => this.#leave(),
    onkeydown: (event) => this.#onKey(event),
    onpaste: (event) => this.#onPaste(event),
  });

  constructor(label, hint, columns, { chosen = [], single = false, onChange } = {}) {
    Object.assign(this, { label, columns, chosen, single, onChange });
    // A press in the list must not take the focus, or the list would close before the click.
    this.#popup.addEventListener("mousedown", (event) => event.preventDefault());
    const box = h("div", { class: "picker" }, this.#input, this.#popup);
    this.element = field(label, this.#input, hint, [box, this.#chips, this.#status]);
    this.#showChosen();
  }

  /** The chosen names. Text that was typed but chose nothing is an error, never dropped quietly. */
  values() {
    if (this.#input.value.trim()) this.#takeNames(this.#input.value);
    if (!this.#input.value) return this.chosen;
    this.#input.focus();
    throw new Error(`${this.label}: choose a column for “${this.#input.value}”, or clear it.`);
  }

  #open() {
    const unchosen = this.columns.filter(({ name }) => !this.chosen.includes(name));
    const found = search(unchosen, this.#input.value);
    this.#options = found.slice(0, MOST_SHOWN);
    replace(this.#list, this.#options.map(({ name, type }) =>
      h("li", { role: "option", id: uniqueId(), onclick: () => this.#pick(name) },
        h("span", {}, name), h("span", { class: "muted" }, type))));
    const hidden = found.length - this.#options.length;
    this.#footer.textContent = hidden ? `${count(hidden)} more. Type to narrow the list.` : "";
    if (!found.length) this.#footer.textContent = "No column matches.";
    this.#status.textContent = "";
    this.#setOpen(true);
    this.#activate(this.#input.value.trim() ? 0 : -1);
  }

  #setOpen(open) {
    this.#popup.hidden = !open;
    this.#input.ariaExpanded = String(open);
    this.#activate(-1);
  }

  #activate(index) {
    this.#active = index;
    [...this.#list.children].forEach((item, at) => (item.ariaSelected = String(at === index)));
    const item = this.#list.children[index];
    this.#input.setAttribute("aria-activedescendant", item?.id ?? "");
    item?.scrollIntoView({ block: "nearest" });
  }

  #onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      if (this.#popup.hidden) this.#open();
      this.#activate(Math.min(Math.max(this.#active + step, 0), this.#options.length - 1));
    } else if (event.key === "Enter") {
      const option = this.#options[this.#active];
      option ? this.#pick(option.name) : this.#takeNames(this.#input.value);
    } else if (event.key === "Escape") {
      this.#setOpen(false);
    } else {
      return;
    }
    event.preventDefault();
  }

  #onPaste(event) {
    const text = event.clipboardData.getData("text");
    if (!/[\n\t,;]/.test(text)) return;
    event.preventDefault();
    this.#takeNames(text);
  }

  #leave() {
    this.#setOpen(false);
    const column = this.#named(this.#input.value);
    if (column) this.#pick(column.name);
  }

  /** Choose the columns that a typed or pasted list names, and leave the rest in the box. */
  #takeNames(text) {
    const items = text
      .split(/[\n\t]/)
      .flatMap((line) => (this.#named(line) ? line : line.split(/[,;]/)))
      .map((item) => item.trim())
      .filter(Boolean);
    const unknown = items.filter((item) => !this.#named(item));
    this.#pick(...items.flatMap((item) => this.#named(item)?.name ?? []));
    this.#input.value = unknown.join(", ");
    if (unknown.length) {
      this.#status.textContent = `${plural(unknown.length, "name")} not found among the columns.`;
    }
  }

  #named(text) {
    const sought = text.trim();
    return (
      this.columns.find(({ name }) => name === sought) ??
      this.columns.find(({ name }) => name.toLowerCase() === sought.toLowerCase())
    );
  }

  #pick(...picked) {
    const all = [...new Set([...this.chosen, ...picked])];
    this.#input.value = this.#status.textContent = "";
    this.#setOpen(false);
    this.#choose(this.single ? all.slice(-1) : all);
  }

  #choose(chosen) {
    this.chosen = chosen;
    this.#showChosen();
    this.onChange?.();
  }

  #showChosen() {
    replace(this.#chips, this.chosen.map((name) => {
      const onclick = () => {
        this.#choose(this.chosen.filter((other) => other !== name));
        this.#input.focus();
      };
      const remove = h("button", { type: "button", "aria-label": `Remove ${name}`, onclick }, "×");
      return h("li", {}, h("span", {}, name), remove);
    }));
  }
}
