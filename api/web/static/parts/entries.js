// A field for a list of like entries, such as panels, that can be added and removed.
import { h } from "../dom.js";
import { fieldGroup, reportChange } from "./fields.js";

/** `fields(entry)` gives one entry's fields. Entries before `from` are shown elsewhere. */
export function entriesField(label, answers, key, { hint, noun, fields, from = 0 }) {
  const entries = (answers[key] ??= []);
  const list = h("div", {}, entries.slice(from).map(entryBox));
  const addButton = h("button", { type: "button", class: "small", onclick: add }, `Add ${noun}`);

  function add() {
    entries.push({});
    list.append(entryBox(entries.at(-1)));
    list.lastChild.querySelector("input, select").focus();
    reportChange(list);
  }

  function entryBox(entry) {
    const onclick = () => {
      entries.splice(entries.indexOf(entry), 1);
      box.remove();
      addButton.focus();
      reportChange(list);
    };
    const box = h(
      "div",
      { class: "entry", role: "group" },
      fields(entry),
      h("button", { type: "button", class: "small quiet", onclick }, "Remove"),
    );
    return box;
  }

  return fieldGroup(label, hint, list, addButton);
}
