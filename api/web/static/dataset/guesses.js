// Every guess that the reader made about a dataset, each with the buttons that overrule it.
import { h } from "../dom.js";
import { plainly } from "../messages.js";
import { actionButton } from "../parts/actions.js";
import { foldedList } from "../parts/layout.js";
import { can } from "../session.js";
import { openFormWith } from "../spec/draft.js";
import { changeInWords } from "../spec/labels.js";
import { changeIn } from "../spec/lines.js";
import { askAboutColumn, changeEntry } from "./dictionary.js";
import { readInWords, reread } from "./read-options.js";

const MOST_SHOWN = 12;

/** What a line of the spec says about one column, in the terms of a dictionary's entry. */
const AS_ENTRY = {
  categorical: { type: "categorical", identifier: "none" },
  numeric: { type: "numeric", identifier: "none" },
  trusted: { known: "before" },
  not_missing: { missing: [] },
};

export function guessList(dataset, onChanged) {
  const { guesses } = dataset.profile;
  if (!guesses?.length)
    return h(
      "p",
      { class: "empty" },
      "None is listed. The table below shows how each column is read.",
    );
  const items = guesses.map(({ column, message, overrule }) => [
    h("p", {}, column && h("strong", {}, `${column}: `), plainly(message)),
    h(
      "div",
      { class: "actions" },
      overrule
        .map(changeIn)
        .filter(Boolean)
        .map((change) => overruleButton(dataset, column, change, onChanged)),
      column && changeColumnButton(dataset, column, onChanged),
    ),
  ]);
  return foldedList(items, MOST_SHOWN, "remedies");
}

export const changeColumnButton = (dataset, column, onChanged) =>
  can("datasets:write") &&
  h(
    "button",
    {
      class: "small quiet",
      "aria-label": `Change ${column}`,
      onclick: () => askAboutColumn(dataset, column, onChanged),
    },
    "Change…",
  );

/** Stores the overrule with the dataset if it can be, and else puts it into a new experiment's form. */
function overruleButton(dataset, column, change, onChanged) {
  const button = (text, action) => actionButton(text, action, "small");
  const [field] = Object.keys(change);
  if (can("datasets:write") && change.read) {
    return button(`Read again with ${readInWords(change.read).toLowerCase()}`, () =>
      reread(dataset, { ...dataset.read, ...change.read }),
    );
  }
  if (can("datasets:write") && column && field in AS_ENTRY) {
    return button(changeInWords(change), () =>
      changeEntry(dataset.id, column, AS_ENTRY[field]).then(onChanged),
    );
  }
  return (
    can("experiments:run") &&
    button(`${changeInWords(change)} in an experiment`, () => openFormWith(change, dataset.id))
  );
}
