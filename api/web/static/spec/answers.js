// Between a spec and the form's answers. Answers go by the path of their field, as in
// answers["validation.folds"]; whatever has no field is kept as lines in `further`.
import { entryOf, tableOf } from "./events.js";
import { changeAt, leavesOf, merged, parseLines, toLines } from "./lines.js";

export const FURTHER_EXAMPLE = "selectors: [forward, elastic_net]\nthreshold: {risk: 0.2}";

/** The fields that only one scheme of validation reads. */
export const SCHEMES = {
  folds: ["validation.folds", "validation.repeats"],
  holdout: ["validation.holdout"],
  time: ["validation.time.column", "validation.time.cutoff", "validation.time.gap"],
};
const PLAIN = [
  "name",
  "target",
  "positive",
  "follow_up",
  "horizon",
  "competing",
  "exclude",
  "rows",
  "subgroups",
  "always_include",
  "trusted",
  "categorical",
  "numeric",
  "missing_values",
  "not_missing",
  "predict_at.column",
  "predict_at.after",
  "stay_ends",
  "outcome_at",
  "windows",
  "summaries",
  "recommend.max_features",
  "recommend.max_cost",
  "validation.group",
  "validation.external",
  ...Object.values(SCHEMES).flat(),
];
/** Fields that map names to values. On the form each is a list of entries, {name, [key]: value}. */
const NAMED = { reference_sets: "features", costs: "cost", panels: null, existing_scores: null };

const isBlank = (value) => value === undefined || value === "" || value?.length === 0;

export function answersOf(spec) {
  const { dataset, events = [], ...rest } = spec;
  const answers = {
    events: events.map(entryOf),
    scheme: ["time", "holdout"].find((each) => spec.validation?.[each]) ?? "folds",
  };
  for (const [field, key] of Object.entries(NAMED)) {
    answers[field] = Object.entries(spec[field] ?? {}).map(([name, value]) => ({
      name,
      ...(key ? { [key]: value } : value),
    }));
    delete rest[field];
  }
  if (!answers.reference_sets.length) answers.reference_sets.push({ name: "clinicians" });
  return applyChange(answers, rest);
}

/** Put a change into the fields that it belongs in. Gives `answers` back. */
export function applyChange(answers, change) {
  let further = {};
  for (const [path, value] of leavesOf(change)) {
    const field = path.join(".");
    if (value !== null && PLAIN.includes(field)) answers[field] = merged(answers[field], value);
    else further = merged(further, changeAt(path, value));
  }
  const written = answers.further?.split("\n") ?? [];
  answers.further = [...written, ...toLines(further).filter((line) => !written.includes(line))]
    .join("\n")
    .trim();
  return answers;
}

export function specOf(answers) {
  const unused = Object.entries(SCHEMES).flatMap(([name, fields]) =>
    name === answers.scheme ? [] : fields,
  );
  const plain = PLAIN.filter((field) => !unused.includes(field) && !isBlank(answers[field])).map(
    (field) => changeAt(field.split("."), answers[field]),
  );
  const named = Object.entries(NAMED).map(([field, key]) => ({
    [field]: byName(answers[field], key),
  }));
  const events = answers.events?.length ? { events: answers.events.map(tableOf) } : {};
  return [...plain, ...named, events, furtherOf(answers.further)].reduce(merged, {});
}

function byName(entries, key) {
  const pairs = entries.map(({ name, ...rest }) => [name, key ? rest[key] : rest]);
  const filled = pairs.filter(([, value]) => !isBlank(value));
  const twice = filled.find(
    ([name], index) => filled.findIndex(([other]) => other === name) < index,
  );
  if (twice) throw new Error(`“${twice[0]}” is given twice. Rename or remove one of them.`);
  return Object.fromEntries(filled);
}

function furtherOf(text = "") {
  try {
    return parseLines(text);
  } catch {
    throw new Error(
      `Further spec cannot be read. Write each field on one line, like ${FURTHER_EXAMPLE.split("\n")[0]}`,
    );
  }
}
