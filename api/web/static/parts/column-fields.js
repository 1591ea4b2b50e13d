// Form fields that hold one column, or several. Text that names no column is an error, never dropped.
import { h, replace } from "../dom.js";
import { plural } from "../format.js";
import { columnSearch } from "./column-search.js";
import { field } from "./fields.js";

/** `onChange` gets the column that the box names, if it names one. */
export function oneColumn(label, hint, columns, initial, onChange) {
  const changed = () => onChange(named(columns, input.value));
  const { input, element } = columnSearch(() => columns, (name) => {
    input.value = name;
    changed();
  });
  input.required = true;
  input.value = initial ?? "";
  input.addEventListener("input", changed);
  changed();
  return {
    element: field(label, input, hint, element),
    value: () => named(columns, input.value)?.name ?? refuse(label, input),
  };
}

export function someColumns(label, hint, columns, initial = []) {
  const chosen = new Set(initial);
  const chips = h("ul", { class: "chips", "aria-live": "polite" });
  const status = h("p", { class: "notice warn", role: "status" });
  const unchosen = () => columns.filter(({ name }) => !chosen.has(name));
  const { input, close, element } = columnSearch(unchosen, (name) => add([name]), addTyped);

  function add(picked, unknown = []) {
    picked.forEach((name) => chosen.add(name));
    replace(chips, [...chosen].map(chip));
    input.value = unknown.join(", ");
    status.textContent = unknown.length ? `${plural(unknown.length, "name")} not found.` : "";
    close();
  }

  function addListed(text) {
    const items = itemsOf(text, columns);
    const picked = items.flatMap((item) => named(columns, item)?.name ?? []);
    add(picked, items.filter((item) => !named(columns, item)));
  }

  function addTyped() {
    addListed(input.value);
  }

  function chip(name) {
    const onclick = () => {
      chosen.delete(name);
      item.remove();
      input.focus();
    };
    const item = h("li", {}, h("span", {}, name),
      h("button", { type: "button", "aria-label": `Remove ${name}`, onclick }, "×"));
    return item;
  }

  input.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    if (!/[\n\t,;]/.test(text)) return;
    event.preventDefault();
    addListed(`${input.value}\n${text}`);
  });
  add([]);
  return {
    element: field(label, input, hint, [chips, element, status]),
    values() {
      addTyped();
      return input.value ? refuse(label, input) : [...chosen];
    },
  };
}

function named(columns, text) {
  const sought = text.trim();
  return (
    columns.find(({ name }) => name === sought) ??
    columns.find(({ name }) => name.toLowerCase() === sought.toLowerCase())
  );
}

/** The names in spreadsheet cells or in a sentence. A comma may also be part of a name. */
function itemsOf(text, columns) {
  return text
    .split(/[\n\t]/)
    .flatMap((cell) => (named(columns, cell) ? cell : cell.split(/[,;]/)))
    .map((item) => item.trim())
    .filter(Boolean);
}

function refuse(label, input) {
  input.focus();
  throw new Error(`${label}: no column is named “${input.value}”. Choose one from the list.`);
}
