// What the pages call the spec's fields: on the form, in messages and on buttons.
import { capitalised, listed } from "../format.js";
import { leavesOf } from "./lines.js";

export const LABELS = {
  name: "Name",
  target: "Outcome",
  positive: "The event",
  follow_up: "Follow-up time",
  horizon: "Horizon",
  competing: "Competing events",
  reference_sets: "The clinicians' list",
  existing_scores: "Existing scores",
  exclude: "Leave out",
  events: "Tables of events",
  predict_at: "The moment of prediction",
  "predict_at.column": "Predict from",
  "predict_at.after": "Predict after",
  stay_ends: "End of the stay",
  outcome_at: "Time of the outcome",
  windows: "Windows",
  summaries: "Summaries",
  rows: "Row filters",
  subgroups: "Subgroups",
  costs: "Costs",
  panels: "Panels",
  always_include: "Always include",
  trusted: "Trusted",
  categorical: "Categorical",
  numeric: "Numeric",
  missing_values: "Codes for “not recorded”",
  not_missing: "Real values",
  "recommend.max_features": "The most features to recommend",
  "recommend.max_cost": "The most that the list may cost",
  validation: "Validation",
  "validation.folds": "Folds",
  "validation.repeats": "Repeats",
  "validation.group": "Keep rows together by",
  "validation.holdout": "Share of rows to test on",
  "validation.time": "Later rows",
  "validation.time.column": "Time column",
  "validation.time.cutoff": "Test from",
  "validation.time.gap": "Gap",
  "validation.external": "External dataset",
  read: "How to read it",
  "read.sheet": "Sheet",
  "read.separator": "Separator",
  "read.header_row": "Header row",
  "read.encoding": "Encoding",
  "read.decimal": "Decimal mark",
  "read.date_order": "Dates",
  "read.join_records": "REDCap rows",
  "preprocessing.max_missing": "The limit on missing values",
  "preprocessing.min_count": "The least rows for a flag or level",
  "preprocessing.max_correlation": "The limit on correlation",
};

/** By field, given its values in words. A dictionary's fields also get the column. */
const CHANGES = {
  trusted: (names) => `Trust ${names}`,
  exclude: (names) => `Leave out ${names}`,
  categorical: (names) => `Read ${names} as categories`,
  numeric: (names) => `Read ${names} as numbers`,
  missing_values: (codes) => `Treat ${codes} as not recorded`,
  not_missing: (codes) => `Treat ${codes} as real`,
  positive: (level) => `Make ${level} the event`,
  "validation.nested": (choice) => choice === "yes" && "Use nested validation",
  "validation.group": (column) => `Keep rows together by ${column}`,
  "read.date_order": (order) => `Read dates ${order.replace("_", " ")}`,
  "read.join_records": (choice) => choice === "no" && "Keep the rows as exported",
  "dictionary.missing": (codes, column) =>
    codes ? `Treat ${codes} as not recorded in ${column}` : `Treat every value of ${column} as real`,
  "dictionary.identifier": (role, column) => role === "none" && `Do not group rows by ${column}`,
};

/** The longest start of `path` that has a label: "panels" for "panels.gas.cost". */
export function labelledPart(path) {
  const starts = (known) =>
    path === known || path.startsWith(`${known}.`) || known.endsWith(`.${path}`);
  return Object.keys(LABELS)
    .filter(starts)
    .sort((a, b) => b.length - a.length)[0];
}

export const labelOf = (path) => LABELS[labelledPart(path)];

/** A field's label, or failing that its path in words. */
export const settingName = (path) =>
  LABELS[path.join(".")] ??
  [LABELS[path[0]] ?? capitalised(path[0].replaceAll("_", " ")), ...path.slice(1)].join(": ");

/** What a button that makes this change says. */
export const changeInWords = (change) =>
  leavesOf(change)
    .map(([path, value]) => {
      const name = settingName(path).replace(/^.(?![A-Z])/, (first) => first.toLowerCase());
      if (value === null) return `Turn off ${name}`;
      const field = path[0] === "dictionary" ? `dictionary.${path[2]}` : path.join(".");
      const values = listed([value].flat().map(valueInWords));
      return CHANGES[field]?.(values, path[1]) || `Set ${name} to ${values}`;
    })
    .join("; ");

/** Giving a type to a column that was set aside brings it back, which is what its button should say. */
export function restoringInWords(change) {
  const columns = change.numeric ?? change.categorical;
  return columns
    ? `Keep ${listed(columns)} as ${change.numeric ? "numbers" : "categories"}`
    : changeInWords(change);
}

/** A setting's value without JSON's punctuation. */
export function valueInWords(value) {
  if (Array.isArray(value)) return value.map(valueInWords).join(", ");
  if (value === null) return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object") return String(value);
  const given = Object.entries(value).filter(([, each]) => each !== null);
  return `(${given.map(([key, each]) => `${key.replaceAll("_", " ")} ${valueInWords(each)}`).join("; ")})`;
}
