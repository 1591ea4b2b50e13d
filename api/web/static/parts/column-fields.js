// Form fields that hold one column, or several. Text that names no column is an error, never dropped.
import { h, replace } from "../dom.js";
import { plural } from "../format.js";
import { columnSearch } from "./column-search.js";
import { field, reportChange } from "./fields.js";

const settlers = new WeakMap();

/** Take in what is still typed in a form's column fields. Throws if it names no column. */
export function settleColumns(form) {
  form.querySelectorAll("input").forEach((input) => settlers.get(input)?.());
}

/** `onPick` gets the column that the box names, if it names one. */
export function oneColumn(label, answers, key, { hint, columns, required, onPick }) {
  const initial = answers[key];
  const { input, element } = columnSearch(
    () => columns,
    (name) => {
      input.value = name;
      changed();
      reportChange(input);
    },
  );

  function changed() {
    const column = named(columns, input.value);
    answers[key] = column?.name ?? input.value;
    onPick?.(column);
  }

  input.required = Boolean(required);
  input.value = initial ?? "";
  input.addEventListener("input", changed);
  // An earlier spec may name what is no column, such as a code. The service is the judge of that.
  settlers.set(
    input,
    () =>
      [initial, ""].includes(input.value) || named(columns, input.value) || refuse(label, input),
  );
  changed();
  return field(label, input, hint, element);
}

export function someColumns(label, answers, key, { hint, columns, required }) {
  const chosen = new Set(answers[key]);
  const chips = h("ul", { class: "chips", "aria-live": "polite" }, [...chosen].map(chip));
  const status = h("p", { class: "notice warn", role: "status" });
  const unchosen = () => columns.filter(({ name }) => !chosen.has(name));
  const { input, close, element } = columnSearch(unchosen, (name) => add([name]), addTyped);

  function changed() {
    answers[key] = [...chosen];
    replace(chips, answers[key].map(chip));
    reportChange(input);
  }

  function add(picked, unknown = []) {
    picked.forEach((name) => chosen.add(name));
    input.value = unknown.join(", ");
    status.textContent = unknown.length ? `${plural(unknown.length, "name")} not found.` : "";
    close();
    changed();
  }

  function addListed(text) {
    const items = itemsOf(text, columns);
    const picked = items.flatMap((item) => named(columns, item)?.name ?? []);
    add(
      picked,
      items.filter((item) => !named(columns, item)),
    );
  }

  function addTyped() {
    addListed(input.value);
  }

  function chip(name) {
    const onclick = () => {
      chosen.delete(name);
      input.focus();
      changed();
    };
    return h(
      "li",
      {},
      h("span", {}, name),
      h("button", { type: "button", "aria-label": `Remove ${name}`, onclick }, "×"),
    );
  }

  input.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    if (!/[\n\t,;]/.test(text)) return;
    event.preventDefault();
    addListed(`${input.value}\n${text}`);
  });
  settlers.set(input, () => {
    if (input.value) addTyped();
    if (input.value || (required && !chosen.size)) refuse(label, input);
  });
  return field(label, input, hint, [chips, element, status]);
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
  input.closest("details")?.setAttribute("open", "");
  input.focus();
  const cause = input.value ? `no column is named “${input.value}”` : "no column is chosen";
  throw new Error(`${label}: ${cause}. Choose one from the list.`);
}
