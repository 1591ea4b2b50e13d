import { get, path, post } from "../api.js";
import { h, replace, uniqueId } from "../dom.js";
import { actionForm } from "../parts/actions.js";
import { oneColumn, someColumns } from "../parts/column-fields.js";
import { field } from "../parts/fields.js";
import { card, heading } from "../parts/layout.js";

const SPEC_EXAMPLE = '{"selectors": ["forward", "elastic_net"], "validation": {"folds": 5}}';
const COLUMN_LISTS = {
  exclude: ["Leave out (optional)",
    "Whatever is not yet known when the prediction is needed, such as follow-up time."],
  always_include: ["Always include", "Columns that every model gets, such as age."],
  trusted: ["Trusted", "Columns known before the outcome, so never set aside as leaks."],
  categorical: ["Categorical", "Columns whose numbers stand for categories, such as 1, 2, 3 for a ward."],
};
const MOST_CLASSES_LIKELY = 10;

/** With `?from=`, the form starts from that experiment's spec. */
export async function newExperimentPage({ query }, id) {
  const dataset = await get(path`datasets/${id}`);
  const earlier = query.has("from") ? (await get(path`experiments/${query.get("from")}`)).spec : {};
  const { fields, spec } = specForm(dataset.profile.columns, earlier);
  const submit = submitter();
  const start = async () => {
    const experiment = await submit({ ...spec(), dataset: id });
    location.hash = path`#/experiments/${experiment.id}`;
  };
  return h("div", { class: "medium" },
    heading("New experiment", { back: [dataset.name ?? id, path`#/datasets/${id}`] }),
    card(null, actionForm(fields, "Start experiment", start)));
}

function specForm(columns, earlier) {
  const { dataset, name, target, positive, ...further } = earlier;
  const { max_features, ...recommend } = further.recommend ?? {};
  if (further.recommend) further.recommend = recommend;
  const [[listName, listed] = ["clinicians", []], ...otherLists] =
    Object.entries(further.reference_sets ?? {});
  if (further.reference_sets) further.reference_sets = Object.fromEntries(otherLists);

  const outcome = outcomeFields(columns, target, positive);
  const clinicians = someColumns("The clinicians' list (optional)",
    "The variables in use today, to compare with. Search, or paste a list of names.",
    columns, listed);
  const lists = Object.entries(COLUMN_LISTS).map(([key, [label, hint]]) => {
    const picker = someColumns(label, hint, columns, further[key]);
    delete further[key];
    return { key, ...picker };
  });
  const [leftOut, ...lesserLists] = lists;
  const longest = h("input", { type: "number", min: 1, step: 1, value: max_features });
  const title = h("input", { maxlength: 200, value: name });
  const json = h("textarea", { rows: target ? 14 : 5, spellcheck: "false", placeholder: SPEC_EXAMPLE },
    target && abridged(further));

  const fields = [
    outcome.fields,
    clinicians.element,
    leftOut.element,
    field("Name (optional)", title),
    h("details", { open: Boolean(target) },
      h("summary", {}, "More options"),
      field("The most features to recommend", longest),
      lesserLists.map(({ element }) => element),
      field("Further spec", json, "Any other fields of the experiment spec, as JSON.")),
  ];
  const spec = () => {
    const more = parsed(json.value);
    const list = clinicians.values();
    return {
      ...more,
      ...outcome.spec(),
      name: title.value.trim() || more.name,
      ...Object.fromEntries(lists.map(({ key, values }) => [key, values().concat(more[key] ?? [])])),
      recommend: { ...more.recommend, ...(longest.value && { max_features: longest.valueAsNumber }) },
      reference_sets: { ...more.reference_sets, ...(list.length && { [listName]: list }) },
    };
  };
  return { fields, spec };
}

function outcomeFields(columns, earlierTarget, earlierPositive) {
  const levels = h("datalist", { id: uniqueId() });
  const positive = h("input", { list: levels.id, autocomplete: "off" });
  const positiveField = field("The event (optional)", positive,
    "The outcome's value that the models should detect. By default, the rarer one.",
    [positive, levels]);
  const target = oneColumn("Outcome", "The column to predict.", likeliestFirst(columns), earlierTarget, (column) => {
    replace(levels, column?.levels.map(({ name }) => h("option", { value: name })));
    positive.value = column?.name === earlierTarget ? (earlierPositive ?? "") : "";
    positiveField.hidden = column?.distinct !== 2 && !positive.value;
  });
  return {
    fields: [target.element, positiveField],
    spec: () => ({ target: target.value(), ...(positive.value && { positive: positive.value }) }),
  };
}

/** Columns of two values, then those of a few, and then the rest. */
function likeliestFirst(columns) {
  const likelihood = ({ distinct, set_aside }) =>
    set_aside ? 0 : 1 + (distinct === 2) + (distinct > 1 && distinct <= MOST_CLASSES_LIKELY);
  return [...columns].sort((a, b) => likelihood(b) - likelihood(a));
}

/** JSON without the fields that are empty, which is their default. */
function abridged(spec) {
  const isEmpty = (value) => typeof value === "object" && !Object.keys(value ?? {}).length;
  const filled = Object.entries(spec).filter(([, value]) => !isEmpty(value));
  return JSON.stringify(Object.fromEntries(filled), null, 2);
}

function parsed(text) {
  try {
    const value = JSON.parse(text.trim() || "{}");
    if (value?.constructor === Object) return value;
  } catch (error) {
    throw new Error(`Further spec is not valid JSON (${error.message}). Write it like ${SPEC_EXAMPLE}`);
  }
  throw new Error(`Further spec must be a JSON object, such as ${SPEC_EXAMPLE}`);
}

/** Submitting the same spec again, as after a lost reply, gives the same experiment. */
function submitter() {
  const keys = new Map();
  return (spec) => {
    const text = JSON.stringify(spec);
    if (!keys.has(text)) keys.set(text, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    return post("experiments", { json: spec, headers: { "Idempotency-Key": keys.get(text) } });
  };
}
