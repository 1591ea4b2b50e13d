// The reader's guesses about a dataset's columns, each with the buttons that overrule it.
import { h } from "../dom.js";
import { plainly } from "../messages.js";
import { actionButton } from "../parts/actions.js";
import { foldedList } from "../parts/layout.js";
import { can } from "../session.js";
import { openFormWith } from "../spec/draft.js";
import { changeInWords, restoringInWords } from "../spec/labels.js";
import { changeIn, merged } from "../spec/lines.js";
import { askAboutColumn, changeEntry } from "./dictionary.js";

const MOST_SHOWN = 12;
const WEIGHTIEST_FIRST = ["patients", "set_aside", "timing", "type", "missing_codes", "odd_values"];

export function guessList(dataset, onChanged) {
  const weight = ({ kind }) => WEIGHTIEST_FIRST.indexOf(kind);
  const guesses = dataset.profile.guesses
    .filter(({ column }) => column !== null)
    .sort((a, b) => weight(a) - weight(b));
  if (!guesses.length)
    return h(
      "p",
      { class: "empty" },
      "None is listed. The table below shows how each column is read.",
    );
  const items = guesses.map((guess) => [
    h("p", {}, plainly(guess.message)),
    h(
      "div",
      { class: "actions" },
      guess.overrule
        .map(changeIn)
        .filter(Boolean)
        .map((change) => overruleButton(dataset, guess, change, onChanged)),
      changeColumnButton(dataset, guess.column, onChanged),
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
function overruleButton(dataset, guess, change, onChanged) {
  const text = (guess.kind === "set_aside" ? restoringInWords : changeInWords)(change);
  const entry = can("datasets:write") && asEntry(dataset, guess, change);
  if (entry) {
    const store = () => changeEntry(dataset.id, guess.column, entry).then(onChanged);
    return actionButton(
      guess.kind === "set_aside" && entry.identifier ? `${guess.column} is no identifier` : text,
      store,
      "small",
    );
  }
  return (
    can("experiments:run") &&
    actionButton(`${text} in an experiment`, () => openFormWith(change, dataset.id), "small")
  );
}

/** A change to a spec as fields of the column's dictionary entry, if a dictionary can hold it. */
function asEntry({ dictionary, profile }, { column, kind }, change) {
  const [field] = Object.keys(change);
  if (field === "dictionary") return merged(dictionary?.[column] ?? {}, change.dictionary[column]);
  if (field === "numeric" || field === "categorical") {
    const isIdentifier = profile.columns.find(({ name }) => name === column).identifier;
    return { type: field, ...(isIdentifier && { identifier: "none" }) };
  }
  if (field === "not_missing") return { missing: [] };
  if (kind === "timing")
    return { trusted: { known: "before" }, exclude: { known: "after" } }[field];
  return null;
}
