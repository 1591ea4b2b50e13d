// One description for any list of features with its evidence: an experiment's recommendation or
// a published version. It is shown alone, or two side by side.
import { h } from "../dom.js";
import { count, listed, method, plural } from "../format.js";
import { plainly } from "../messages.js";
import { basisInWords, scoreText } from "../scores.js";
import { valueInWords } from "../spec/labels.js";
import { foldedList, names } from "./layout.js";

const MOST_WARNINGS = 3;
const CONDITIONS = { at_least: "at least", at_most: "at most", in: "one of", not_in: "none of" };

export function listOfResults({
  spec,
  dataset,
  validation,
  warnings,
  primary_metric,
  recommendation,
}) {
  return {
    spec,
    dataset,
    validation,
    warnings,
    target: spec.target,
    positive: dataset.follow_up?.event ?? dataset.positive,
    scored: recommendation,
    metric: primary_metric,
    method: recommendation && method(recommendation),
    needed: recommendation
      ? [...new Set([...recommendation.always_include, ...recommendation.features])]
      : [],
  };
}

export function listOfVersion(ranking) {
  const { target, positive, always_include, features, evidence, provenance } = ranking;
  const { dataset, validation, warnings } = evidence;
  return {
    target,
    positive,
    dataset,
    validation,
    warnings,
    spec: provenance.spec,
    scored: { ...evidence, basis: evidence.basis ?? (ranking.reference && "fixed_list") },
    metric: evidence.primary_metric,
    method: method(ranking),
    needed: [...always_include, ...features].map(({ feature }) => feature),
  };
}

/** The list's facts, by term. Features that `other` lacks are marked. */
export function listFacts(list, other) {
  const { spec, dataset, scored, metric = "roc_auc", needed } = list;
  const onlyHere = other ? needed.filter((name) => !other.needed.includes(name)) : [];
  return {
    Outcome: outcomeInWords(list),
    "Row filter": filterInWords(spec),
    Rows:
      count(dataset.rows) + (dataset.patients ? `, of ${plural(dataset.patients, "patient")}` : ""),
    Validation: validationInWords(list.validation),
    Method: list.method,
    "Score (95% interval)": scored
      ? [
          h("strong", {}, scoreText(metric, scored.metrics[metric])),
          h("p", { class: "hint" }, basisInWords(scored)),
        ]
      : "Nothing is recommended",
    "On external data": scored?.external && scoreText(metric, scored.external[metric]),
    "To collect": needed.length > 0 && [
      h(
        "p",
        { class: "tally" },
        plural(needed.length, "variable"),
        onlyHere.length > 0 && `, ${onlyHere.length} only here (marked)`,
      ),
      names(needed, (name) => onlyHere.includes(name)),
    ],
    Warnings: warningList(list),
  };
}

/** Columns of facts by term, under their `titles`. A term with no value in any is left out. */
export function sideBySide(titles, columns) {
  const terms = [...new Set(columns.flatMap(Object.keys))].filter((term) =>
    columns.some((facts) => facts[term]),
  );
  const heads = titles.map((title) => h("th", { scope: "col" }, title));
  const cell = (term) => (facts, side) =>
    h("td", { "data-label": heads[side].textContent }, facts[term] || "–");
  return h(
    "table",
    { class: "side-by-side" },
    h("thead", {}, h("tr", {}, h("td"), heads)),
    h(
      "tbody",
      {},
      terms.map((term) => h("tr", {}, h("th", { scope: "row" }, term), columns.map(cell(term)))),
    ),
  );
}

export function outcomeInWords({ target, positive, spec }) {
  const merged = spec?.classes?.[positive];
  if ((positive ?? null) === null) return target;
  const event = `${target} = ${positive}${merged ? ` (${valueInWords(merged)})` : ""}`;
  if (!spec?.follow_up) return event;
  const competing = spec.competing?.length ? `, with ${listed(spec.competing)} competing` : "";
  return `${event} by ${spec.follow_up} = ${spec.horizon}${competing}`;
}

function filterInWords({ rows = [] }) {
  const rules = rows.flatMap((rule) =>
    Object.entries(CONDITIONS)
      .filter(([key]) => (rule[key] ?? null) !== null)
      .map(
        ([key, words]) =>
          `${rule.column} is ${words} ${rule[key].withheld ? "some values that are withheld here" : listed([rule[key]].flat())}`,
      ),
  );
  return rules.join("; ") || "None: every row";
}

function validationInWords({ scheme, folds, repeats, group }) {
  const how =
    {
      folds: `${folds}-fold cross-validation${repeats > 1 ? `, ${repeats} times` : ""}`,
      holdout: "A random share of rows held out",
      time: "Tested on later rows",
    }[scheme] ?? scheme;
  return how + (group ? `, keeping each ${group} together` : "");
}

/** Leaks come first. Warnings about columns outside the list are folded away. */
function warningList({ warnings, needed }) {
  if (!warnings.length) return "None";
  const bearsOnList = ({ feature }) => !feature || needed.includes(feature);
  const weight = (warning) => bearsOnList(warning) * (1 + (warning.code === "suspected_leak"));
  const texts = warnings
    .toSorted((a, b) => weight(b) - weight(a))
    .map(({ message }) => plainly(message));
  const bearing = warnings.filter(bearsOnList).length;
  return foldedList(
    texts,
    Math.min(bearing, MOST_WARNINGS),
    "bullets",
    bearing > MOST_WARNINGS ? "more" : "about other columns",
  );
}
