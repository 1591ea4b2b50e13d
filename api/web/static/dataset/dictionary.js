// A dataset's dictionary: what people have said about its columns, which overrules any guess.
import { get, path, send } from "../api.js";
import { h } from "../dom.js";
import { openDraft } from "../drafts.js";
import { listed } from "../format.js";
import { actionForm, confirmation } from "../parts/actions.js";
import { choiceField, field, fieldRow, listField, textField } from "../parts/fields.js";

const UNDONE = "the dictionary was not changed";
const CHOICES = {
  type: {
    numeric: "numbers",
    categorical: "categories",
    date: "dates",
    text: "free text",
    bookkeeping: "the data system's bookkeeping",
  },
  identifier: {
    none: "nothing",
    patient: "the patient",
    record: "the stay or record",
    site: "the site",
    personal: "a person, as a name does",
  },
  known: { before: "before the outcome", after: "only after the outcome" },
};

let lastEdit = Promise.resolve();

/** Set some fields of one column's entry; an undefined one is removed. */
export function changeEntry(id, column, changes) {
  const url = path`datasets/${id}`;
  const edit = async () => {
    const entries = (await get(url, { undone: UNDONE })).dictionary ?? {};
    const json = { ...entries, [column]: { ...entries[column], ...changes } };
    await send("PUT", `${url}/dictionary`, { json, undone: UNDONE });
  };
  // The whole dictionary is replaced, so each edit waits for the last and starts from the latest.
  return (lastEdit = lastEdit.then(edit, edit));
}

/** The overrules in an entry, as phrases. */
export const entryInWords = ({ type, identifier, known, missing } = {}) =>
  [
    type && `holds ${CHOICES.type[type]}`,
    identifier && `identifies ${CHOICES.identifier[identifier]}`,
    known && `is known ${CHOICES.known[known]}`,
    missing &&
      (missing.length
        ? `has ${listed(missing)} for “not recorded”`
        : "has no codes for “not recorded”"),
  ].filter(Boolean);

export function askAboutColumn({ id, dictionary }, column, onChanged) {
  const entry = dictionary?.[column] ?? {};
  const draft = openDraft(`column ${id} ${column}`, {
    ...Object.fromEntries(
      ["type", "identifier", "known", "label", "unit"].map((key) => [key, entry[key] ?? undefined]),
    ),
    coding: entry.missing && (entry.missing.length ? "these" : "none"),
    codes: entry.missing,
  });
  const { answers } = draft;
  const choice = (label, key, blank) =>
    choiceField(label, answers, key, {
      choices: [[undefined, blank], ...Object.entries(CHOICES[key])],
    });
  const codes = listField("The codes", answers, "codes", { placeholder: "999, -1" });
  const onchange = () => (codes.hidden = answers.coding !== "these");
  const codings = [
    [undefined, "Guess"],
    ["none", "none"],
    ["these", "these:"],
  ];
  onchange();
  const fields = [
    h(
      "p",
      { class: "muted" },
      "This goes into the dataset's dictionary, and holds for every new experiment on it.",
    ),
    fieldRow(choice("It holds", "type", "Guess"), choice("It identifies", "identifier", "Guess")),
    choice("It is known", "known", "Not said"),
    fieldRow(
      choiceField("Codes for “not recorded”", answers, "coding", { choices: codings, onchange }),
      codes,
    ),
    fieldRow(textField("Label", answers, "label"), textField("Unit", answers, "unit")),
  ];
  confirmation(
    `About ${column}`,
    fields,
    "Save",
    async () => {
      const { type, identifier, known, label, unit, coding, codes = [] } = answers;
      await changeEntry(id, column, {
        type,
        identifier,
        known,
        label,
        unit,
        missing: { none: [], these: codes }[coding],
      });
      await onChanged();
    },
    { draft },
  );
}

export function dictionaryForm({ id, dictionary }, onChanged) {
  const input = h("input", { type: "file", required: true });
  const hint =
    "A REDCap data dictionary, as it is exported, or featpick's own JSON or YAML." +
    (Object.keys(dictionary ?? {}).length
      ? " It replaces the present dictionary, with every overrule made here."
      : "");
  const submit = async () => {
    const headers = { "Content-Type": "application/octet-stream" };
    await send("PUT", path`datasets/${id}/dictionary`, {
      body: input.files[0],
      headers,
      undone: UNDONE,
    });
    await onChanged();
  };
  return h(
    "details",
    {},
    h("summary", {}, "Add a data dictionary"),
    actionForm(field("Dictionary file", input, hint), "Use this dictionary", submit),
  );
}
