// The form's section for tables of time-stamped events, and the moment that cuts them.
import { get, path } from "../api.js";
import { h, replace, uniqueId } from "../dom.js";
import { datasetTitle } from "../format.js";
import { oneColumn } from "../parts/column-fields.js";
import { entriesField } from "../parts/entries.js";
import { choiceField, fieldRow, listField, textField } from "../parts/fields.js";

const LAYOUTS = [
  ["long", "Long: a row for each item and time"],
  ["wide", "Wide: a column for each item"],
  ["omop", "OMOP CDM"],
  ["meds", "MEDS"],
];
const ONLY_LONG = ["item", "value", "unit", "lookup", "prefix"];
const MAPPED = [...ONLY_LONG, "values", "key", "time", "available"];
const UNUSED = { long: ["values"], wide: ONLY_LONG, omop: MAPPED, meds: MAPPED };

/** A spec's table as the form holds it: with its `layout`, and its `upload` or `reference`. */
export function entryOf({ dataset, omop, meds, ...rest }) {
  const layout = omop ? "omop" : meds ? "meds" : rest.values ? "wide" : "long";
  const source = dataset ?? omop ?? meds;
  const isReference = typeof source === "string" && source.includes(":");
  return { layout, [isReference ? "reference" : "upload"]: source, ...rest };
}

export function tableOf({ layout, upload, reference, ...rest }) {
  const field = layout === "omop" || layout === "meds" ? layout : "dataset";
  const used = Object.entries(rest).filter(([name]) => !UNUSED[layout].includes(name));
  return { [field]: upload ?? reference, ...Object.fromEntries(used) };
}

export const eventFields = (ask, datasets) => [
  ask(entriesField, "events", {
    noun: "a table of events",
    hint: "Labs, vital signs, drugs or diagnoses, each with its time. Only what comes before the prediction is used.",
    fields: (entry) => tableFields(entry, datasets),
  }),
  fieldRow(
    ask(oneColumn, "predict_at.column", { hint: "Leave it blank if the times are offsets." }),
    ask(listField, "predict_at.after", { hint: "Such as 24h, or 6h, 12h, 24h to compare them." }),
  ),
  fieldRow(
    ask(oneColumn, "stay_ends", { hint: "Rows that end before the prediction are dropped." }),
    ask(oneColumn, "outcome_at", { hint: "So are rows whose outcome came before it." }),
  ),
  fieldRow(
    ask(listField, "windows", { placeholder: "all", hint: "Such as 6h, 365d, all." }),
    ask(listField, "summaries", {
      placeholder: "first, last, min, max, mean, count",
      hint: "Also sum, slope and time_since.",
    }),
  ),
];

function tableFields(entry, datasets) {
  const names = h("datalist", { id: uniqueId() });
  const column = (label, key, options) =>
    textField(label, entry, key, { list: names.id, autocomplete: "off", ...options });
  const mapping = h("div");
  const reference = textField("Reference", entry, "reference", {
    hint: "Such as sql:warehouse/labs, or file:exports/omop for a folder.",
  });

  function showMapping() {
    const timed = fieldRow(
      column("Key column", "key", { required: true }),
      column("Time column of events", "time", { required: true }),
      column("Available from (optional)", "available"),
    );
    const ofLayout = {
      long: fieldRow(
        column("Item column", "item", { required: true }),
        column("Value column (optional)", "value"),
        column("Unit column (optional)", "unit"),
      ),
      wide: listField("Value columns", entry, "values", { required: true }),
    }[entry.layout];
    replace(mapping, ofLayout && [timed, ofLayout]);
  }

  async function showSource() {
    reference.hidden = entry.upload !== undefined;
    const isListed = datasets.some(({ id }) => id === entry.upload);
    const dataset = isListed && (await get(path`datasets/${entry.upload}`).catch(() => null));
    replace(
      names,
      (dataset ? dataset.profile.columns : []).map(({ name }) => h("option", { value: name })),
    );
  }

  const uploads = datasets.map((dataset) => [dataset.id, datasetTitle(dataset)]);
  const choices = fieldRow(
    choiceField("Table", entry, "upload", {
      choices: [[undefined, "From a configured source"], ...uploads],
      onchange: showSource,
    }),
    choiceField("Layout", entry, "layout", { choices: LAYOUTS, onchange: showMapping }),
  );
  showMapping();
  showSource();
  return [choices, reference, mapping, names];
}
