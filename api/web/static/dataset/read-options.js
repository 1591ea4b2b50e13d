// What the reader took a file's layout to be, and the fields that overrule it.
import { path, post, withQuery } from "../api.js";
import { h } from "../dom.js";
import { openDraft } from "../drafts.js";
import { actionForm } from "../parts/actions.js";
import { choiceField, fieldRow, numberField, textField } from "../parts/fields.js";
import { LABELS } from "../spec/labels.js";

/** Each option, with its choices if it has few. */
const OPTIONS = {
  sheet: null,
  separator: [
    [",", "comma"],
    [";", "semicolon"],
    ["\t", "tab"],
    ["|", "vertical bar"],
    [" ", "space"],
  ],
  header_row: null,
  encoding: null,
  decimal: [
    [".", "point"],
    [",", "comma"],
  ],
  date_order: [
    ["day_first", "day first"],
    ["month_first", "month first"],
  ],
  join_records: [
    [true, "one for each record"],
    [false, "as exported"],
  ],
};

const valueInWords = (name, value) =>
  OPTIONS[name]?.find(([each]) => each === value)?.[1] ?? String(value);

/** Such as Separator “semicolon”, Decimal mark “comma”. */
export const readInWords = (read) =>
  Object.keys(OPTIONS)
    .filter((name) => (read[name] ?? null) !== null)
    .map((name) => `${LABELS[`read.${name}`]} “${valueInWords(name, read[name])}”`)
    .join(", ");

/** A field for each option. One left blank is guessed; `guessed` holds what the guess was. */
export function readFields(answers, guessed = {}, sheets = []) {
  const fields = Object.entries(OPTIONS).map(([name, fixedChoices]) => {
    const label = LABELS[`read.${name}`];
    const blank =
      (guessed[name] ?? null) === null ? "Guess" : `Guess (${valueInWords(name, guessed[name])})`;
    const choices =
      name === "sheet" && sheets.length ? sheets.map((sheet) => [sheet, sheet]) : fixedChoices;
    if (choices)
      return choiceField(label, answers, name, { choices: [[undefined, blank], ...choices] });
    if (name === "header_row")
      return numberField(label, answers, name, { placeholder: blank, min: 0, step: 1 });
    return textField(label, answers, name, { placeholder: blank });
  });
  return [
    h(
      "p",
      { class: "hint" },
      "The header row names the columns: count from 1, or give 0 if there is none. An encoding is written like cp1250.",
    ),
    h("div", { class: "read-options" }, fieldRow(fields)),
  ];
}

/** Read the same file under other options. The result is a new dataset, which is then opened. */
export async function reread(dataset, read) {
  const { id } = await post(withQuery(path`datasets/${dataset.id}/reread`, read), {
    undone: "nothing was changed",
  });
  location.hash = path`#/datasets/${id}`;
}

export function rereadForm(dataset) {
  const { read: used = {}, sheets } = dataset.profile;
  const draft = openDraft(`read ${dataset.id}`, { ...dataset.read });
  const guessed = Object.fromEntries(
    Object.entries(used ?? {}).filter(([name]) => !(name in (dataset.read ?? {}))),
  );
  const beside = h(
    "span",
    { class: "hint" },
    "This makes a new dataset, so experiments on this one stay repeatable.",
  );
  return h(
    "details",
    { open: draft.wasKept },
    h("summary", {}, "Read it another way"),
    actionForm(
      readFields(draft.answers, guessed, sheets),
      "Read again",
      () => reread(dataset, draft.answers),
      { draft, beside },
    ),
  );
}
