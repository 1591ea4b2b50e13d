// The fields of the experiment form, in sections. Each field writes into `answers`.
import { h, replace, uniqueId } from "../dom.js";
import { datasetTitle } from "../format.js";
import { oneColumn, someColumns } from "../parts/column-fields.js";
import { entriesField } from "../parts/entries.js";
import {
  choiceField,
  fieldRow,
  listField,
  numberField,
  textField,
  valueField,
} from "../parts/fields.js";
import { FURTHER_EXAMPLE, SCHEMES } from "./answers.js";
import { eventFields } from "./events.js";
import { LABELS, labelledPart } from "./labels.js";

const MOST_CLASSES_LIKELY = 10;
const MOST_STATES = 4; // censored, the event, and competing ones

/** `otherDatasets` are offered as events and for external validation. */
export function specFields(answers, columns, otherDatasets) {
  const ask = (makeField, path, options) => {
    const label = LABELS[path] + (options.optional ? " (optional)" : "");
    const element = makeField(label, answers, path, { columns, ...options });
    element.dataset.field = path;
    return element;
  };
  const isAnswered = (path) => (answers[path] ?? "").toString() !== "";
  const section = (title, ...content) => {
    const element = h("details", {}, h("summary", {}, title), content);
    element.open = [...element.querySelectorAll("[data-field]")].some(({ dataset }) =>
      isAnswered(dataset.field),
    );
    return element;
  };
  return [
    outcomeFields(ask, answers, columns),
    referenceFields(answers, columns),
    ask(someColumns, "exclude", {
      optional: true,
      hint: "Whatever is not yet known when the prediction is needed, such as length of stay.",
    }),
    ask(textField, "name", { optional: true, maxlength: 200 }),
    section("Time to the event", followUpFields(ask)),
    section("Labs, vital signs and other events", eventFields(ask, otherDatasets)),
    section("Compare with existing scores", scoreFields(ask, columns)),
    section("Rows and subgroups", rowFields(ask, columns)),
    section("Costs and panels", costFields(ask, columns)),
    section("Validation", validationFields(ask, answers, otherDatasets)),
    section("More options", moreFields(ask, answers)),
  ];
}

/** Open the section that holds the field at `path`, and mark the field until it is changed. */
export function markField(form, path) {
  const element = form.querySelector(`[data-field="${labelledPart(path)}"]`);
  if (!element) return;
  element.closest("details")?.setAttribute("open", "");
  element.classList.add("at-fault");
  element.addEventListener("change", () => element.classList.remove("at-fault"), { once: true });
}

function outcomeFields(ask, answers, columns) {
  const levels = h("datalist", { id: uniqueId() });
  const positive = ask(textField, "positive", {
    optional: true,
    hint: "The outcome's value that the models should detect. By default, the rarer one or, with a follow-up time, the one spelled like an event.",
    list: levels.id,
    autocomplete: "off",
  });
  let shownFor = answers.target;
  const onPick = (column) => {
    if (column?.name !== shownFor) answers.positive = positive.querySelector("input").value = "";
    shownFor = column?.name;
    replace(
      levels,
      column?.levels.map(({ name }) => h("option", { value: name })),
    );
    positive.hidden =
      !(column?.distinct > 1 && column.distinct <= MOST_STATES) && (answers.positive ?? "") === "";
  };
  const options = {
    hint: "The column to predict: classes, a number, or whether an event happened.",
    columns: likeliestFirst(columns),
    required: true,
    onPick,
  };
  return [ask(oneColumn, "target", options), positive, levels];
}

/** Columns of two values, then those of a few, and then the rest. */
function likeliestFirst(columns) {
  const likelihood = ({ distinct, set_aside }) =>
    set_aside ? 0 : 1 + (distinct === 2) + (distinct > 1 && distinct <= MOST_CLASSES_LIKELY);
  return [...columns].sort((a, b) => likelihood(b) - likelihood(a));
}

function referenceFields(answers, columns) {
  return h(
    "div",
    { "data-field": "reference_sets" },
    someColumns(`${LABELS.reference_sets} (optional)`, answers.reference_sets[0], "features", {
      columns,
      hint: "The variables in use today, to compare with. Search, or paste a list of names.",
    }),
    entriesField(null, answers, "reference_sets", {
      noun: "another list",
      from: 1,
      fields: (list) => [
        textField("List's name", list, "name", { required: true }),
        someColumns("List's columns", list, "features", { columns, required: true }),
      ],
    }),
  );
}

const followUpFields = (ask) => [
  ask(oneColumn, "follow_up", {
    optional: true,
    hint:
      "The time to the event, or to the last contact. Give it whenever patients were followed " +
      "for different lengths of time.",
  }),
  ask(numberField, "horizon", {
    optional: true,
    hint: "The time by which to predict the risk, in that column's unit. By default, a round one.",
  }),
  ask(listField, "competing", {
    optional: true,
    hint: "The outcome's values for events that rule it out, such as death from another cause.",
  }),
];

const scoreFields = (ask, columns) =>
  ask(entriesField, "existing_scores", {
    noun: "a score",
    hint:
      "A score that is already a column, such as APACHE or a physician's estimate. " +
      "It is judged as it stands, on the rows that have it, and is never a candidate feature.",
    fields: (score) => [
      fieldRow(
        textField("Score's name", score, "name", { required: true }),
        oneColumn("Score's column", score, "column", { columns, required: true }),
      ),
      fieldRow(
        choiceField("A higher value is", score, "higher_is", {
          choices: [
            [undefined, "worse"],
            ["better", "better"],
          ],
        }),
        choiceField("It is given as", score, "is_risk", {
          choices: [
            [undefined, "points"],
            [true, "a risk"],
          ],
        }),
        numberField("Cut-off (optional)", score, "cutoff"),
      ),
    ],
  });

const rowFields = (ask, columns) => [
  ask(entriesField, "rows", {
    noun: "a filter",
    hint: "Only rows that meet every condition are studied. Separate values with commas.",
    fields: (rule) => [
      oneColumn("Filter's column", rule, "column", { columns, required: true }),
      fieldRow(
        valueField("At least", rule, "at_least"),
        valueField("At most", rule, "at_most"),
        listField("One of", rule, "in"),
        listField("None of", rule, "not_in"),
      ),
    ],
  }),
  ask(someColumns, "subgroups", {
    hint: "The list is also scored within each level of these, such as sex or site.",
  }),
];

const costFields = (ask, columns) => [
  ask(entriesField, "costs", {
    noun: "a cost",
    hint: "In any unit, such as money or minutes. A column without a cost counts as 1.",
    fields: (entry) =>
      fieldRow(
        oneColumn("Column", entry, "name", { columns, required: true }),
        numberField("Cost", entry, "cost", { min: 0, required: true }),
      ),
  }),
  ask(entriesField, "panels", {
    noun: "a panel",
    hint: "Columns that one order yields, such as a blood gas. A panel is paid for once.",
    fields: (panel) => [
      fieldRow(
        textField("Panel's name", panel, "name", { required: true }),
        numberField("Panel's cost", panel, "cost", { min: 0, placeholder: 1 }),
      ),
      someColumns("Panel's columns", panel, "features", { columns, required: true }),
    ],
  }),
  ask(numberField, "recommend.max_cost", { min: 0 }),
];

function validationFields(ask, answers, otherDatasets) {
  const ofScheme = {
    folds: fieldRow(
      ask(numberField, "validation.folds", { min: 5, max: 100, step: 1, placeholder: 10 }),
      ask(numberField, "validation.repeats", { min: 1, max: 100, step: 1, placeholder: 1 }),
    ),
    holdout: ask(numberField, "validation.holdout", {
      hint: "0.2 is a fifth.",
      min: 0,
      max: 1,
      required: true,
    }),
    time: [
      ask(oneColumn, "validation.time.column", { required: true }),
      fieldRow(
        ask(valueField, "validation.time.cutoff", {
          hint: "A date such as 2024-01-31, or a number.",
          required: true,
        }),
        ask(numberField, "validation.time.gap", {
          hint: "Days, or the column's unit, left out before it.",
          min: 0,
        }),
      ),
    ],
  };
  const shown = h("div");
  const showScheme = () => replace(shown, ofScheme[answers.scheme]);
  const titles = {
    folds: "Every row in turn (cross-validation)",
    holdout: "A random share of rows",
    time: "Later rows",
  };
  showScheme();
  return [
    choiceField("Test on", answers, "scheme", {
      choices: Object.keys(SCHEMES).map((scheme) => [scheme, titles[scheme]]),
      onchange: showScheme,
    }),
    shown,
    ask(oneColumn, "validation.group", {
      hint:
        "A column, such as the hospital, whose rows are never split between training and testing. " +
        "A patient's rows are kept together without it.",
    }),
    ask(choiceField, "validation.external", {
      hint: "Another site's or period's table with the same columns. It is scored once and influences nothing.",
      choices: [
        [undefined, "None"],
        ...otherDatasets.map((dataset) => [dataset.id, datasetTitle(dataset)]),
      ],
    }),
  ];
}

const moreFields = (ask, answers) => [
  ask(numberField, "recommend.max_features", { min: 1, step: 1 }),
  ask(someColumns, "always_include", { hint: "Columns that every model gets, such as age." }),
  ask(someColumns, "trusted", {
    hint: "Columns known before the outcome, so never set aside as leaks.",
  }),
  ask(someColumns, "categorical", {
    hint: "Columns whose numbers stand for categories, such as 1, 2, 3 for a ward.",
  }),
  ask(someColumns, "numeric", { hint: "Columns to read as numbers, whatever they look like." }),
  fieldRow(
    ask(listField, "missing_values", { hint: "Such as -1 or unknown." }),
    ask(listField, "not_missing", { hint: "Values wrongly taken for such codes." }),
  ),
  h(
    "div",
    { "data-field": "further" },
    textField("Further spec", answers, "further", {
      tag: "textarea",
      hint: "Any other field of the spec, one to a line. A line from a report can be pasted as it is.",
      rows: 4,
      spellcheck: "false",
      placeholder: FURTHER_EXAMPLE,
    }),
  ),
];
