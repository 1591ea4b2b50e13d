// Two finished experiments side by side: what each found, and the settings in which they differ.
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { listed, time } from "../format.js";
import { card, datasetLink, experimentLink, heading, notice } from "../parts/layout.js";
import { listFacts, listOfResults, sideBySide } from "../parts/lists.js";
import { basisInWords } from "../scores.js";
import { settingName, valueInWords } from "../spec/labels.js";
import { leavesOf } from "../spec/lines.js";

export async function comparisonPage(_, ...ids) {
  const runs = await Promise.all(ids.map(load));
  const [a, b] = runs;
  const titles = () => runs.map(({ experiment }) => experimentLink(experiment));
  const settings = differingSettings(a.results.spec, b.results.spec);
  return [
    heading("Two experiments", { back: ["Experiments", "#/experiments"] }),
    card(
      "What they found",
      unlikeNotice(a.list, b.list),
      sideBySide(titles(), [findings(a, b), findings(b, a)]),
      h("p", { class: "hint" }, "Scores whose intervals overlap may differ by chance."),
    ),
    card(
      "Other settings that differ",
      Object.keys(settings[0]).length ? sideBySide(titles(), settings) : h("p", {}, "None."),
    ),
  ];
}

async function load(id) {
  const [experiment, results] = await Promise.all([
    get(path`experiments/${id}`),
    get(path`experiments/${id}/results`),
  ]);
  return { experiment, results, list: listOfResults(results) };
}

function findings({ experiment, list }, other) {
  const { Warnings, ...facts } = listFacts(list, other.list);
  return {
    Submitted: `${time(experiment.created_at)} by ${experiment.created_by_name}`,
    Dataset: datasetLink(experiment),
    ...facts,
    Verdict: experiment.summary.verdict,
    Warnings,
  };
}

/** Says why the two lists' scores cannot be compared, if they cannot. */
function unlikeNotice(a, b) {
  const differs = (read) => JSON.stringify(read(a)) !== JSON.stringify(read(b));
  const causes = [
    a.target !== b.target ||
    differs(({ spec }) => [spec.classes, spec.follow_up, spec.horizon, spec.competing ?? []])
      ? "predict different outcomes"
      : a.positive !== b.positive && "count different classes as the event",
    differs(({ dataset }) => dataset.sha256) && "come from different data",
    differs(({ spec }) => spec.rows)
      ? "filter rows differently"
      : differs(({ dataset }) => dataset.rows) && "cover different rows",
    differs(({ validation }) => [validation.scheme, validation.group]) &&
      "were validated differently",
    a.scored &&
      b.scored &&
      differs(({ scored }) => basisInWords(scored)) &&
      "were scored on different bases",
  ].filter(Boolean);
  return (
    causes.length > 0 &&
    notice("warn", `They ${listed(causes)}, so their scores are not like for like.`)
  );
}

/** For each spec, its value of every setting in which they differ, but for those shown above. */
function differingSettings(...specs) {
  const columns = specs.map(({ name, dataset, rows, selectors, classifiers, ...rest }) => {
    const leaves = leavesOf({
      ...rest,
      ...methods("selectors", selectors),
      ...methods("classifiers", classifiers),
    });
    return new Map(leaves.map(([at, value]) => [settingName(at), valueInWords(value) || "none"]));
  });
  const [first, second] = columns;
  const terms = [...new Set([...first.keys(), ...second.keys()])]
    .filter((term) => first.get(term) !== second.get(term))
    .filter(
      (term) => !term.startsWith("Options of") || columns.every((column) => column.has(term)),
    );
  return columns.map((column) =>
    Object.fromEntries(terms.map((term) => [term, column.get(term) ?? "none"])),
  );
}

/** The methods' names as one setting, and each one's options as a section. */
const methods = (field, list) => ({
  [field]: list.map(({ name, label }) => label ?? name),
  ...Object.fromEntries(
    list.map(({ name, label, ...options }) => [`options of ${label ?? name}`, options]),
  ),
});
