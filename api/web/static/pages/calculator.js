// Scores one patient. What is typed stays in this form: it is in no draft and no address.
import { get, path, post } from "../api.js";
import { h, replace } from "../dom.js";
import { amount, PREDICTIONS } from "../outcomes.js";
import { actionForm } from "../parts/actions.js";
import { choiceField, listField, textField } from "../parts/fields.js";
import { card, heading, notice } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { scoreText } from "../scores.js";

const NOT_RECORDED = [null, "Not recorded"];
const OTHER_LEVEL = "any other level";
const NEEDS_EVENTS =
  "This model works from time-stamped events, which this form cannot take. Post them to its predictions, or use featpick predict with --events.";
const PROBLEMS = {
  out_of_range: "is far outside the values that the model learned from. Check it and its unit.",
  unseen_level: "is not a level that the model knows, so it counts as a rare or the usual one.",
  not_a_number: "is not a number, so it counts as not recorded.",
};

export async function calculatorPage({ query }, name) {
  const url = path`rankings/${name}`;
  const version = Number(query.get("version") ?? (await get(`${url}/state`)).version);
  const [ranking, model] = await Promise.all([
    get(`${url}/versions/${version}`),
    get(`${url}/model?version=${version}`),
  ]);
  const meanings = new Map(
    [...ranking.features, ...ranking.always_include].map((each) => [each.feature, each]),
  );
  const features = model.features.features;
  const codes = features.filter(({ type }) => type === "code").map((code) => code.name);
  const answers = {}; // by position, as a column may be called anything
  const result = h("div", { role: "status" });
  let edits = 0;

  async function calculate() {
    const cells = features.flatMap(({ name, word }, at) =>
      word ? [] : [[name, answers[at] ?? null]],
    );
    // A word's flag, such as `ct = undetermined`, is sent as that word in its column.
    features.forEach(({ name, word }, at) => {
      const column = word && name.slice(0, -` = ${word}`.length);
      if (word && Number(answers[at])) cells.push([column, word]);
      else if (word) cells.unshift([column, null]);
    });
    const row = Object.fromEntries([
      ...cells,
      ...(codes.length ? [["codes", answers.codes ?? []]] : []),
    ]);
    const asked = edits;
    const json = { rows: [row], version, contributions: true };
    const [found] = (await post(`${url}/predictions`, { json })).predictions;
    if (asked === edits) replace(result, answer(found, model, ranking));
  }

  const form = actionForm(
    [
      features.map(
        (feature, at) =>
          feature.type !== "code" &&
          fieldFor(feature, model.summaries[at], meanings.get(feature.name), answers, at),
      ),
      codes.length > 0 &&
        listField("Codes", answers, "codes", { hint: `Any of: ${codes.join(", ")}.` }),
    ],
    "Calculate",
    calculate,
  );
  // A result must never stand beside other values than those that it came from.
  form.addEventListener("input", () => {
    edits += 1;
    replace(result);
  });
  const { metrics, primary_metric } = ranking.evidence;
  return h(
    "div",
    { class: "medium" },
    heading(`${name}: calculator`, {
      back: [name, path`#/rankings/${name}?version=${version}`],
      summary: `Version ${version}, ${scoreText(primary_metric, metrics[primary_metric])}. Leave blank what was not recorded. Nothing that you enter is stored.`,
    }),
    features.some(({ event }) => event) ? notice("warn", NEEDS_EVENTS) : card(null, form),
    result,
  );
}

function fieldFor(feature, { median, expected }, meaning, answers, at) {
  const unit = meaning?.unit ?? feature.unit;
  const label = feature.name + (unit ? ` (${unit})` : "");
  if (feature.type === "category") {
    const levels = [...feature.levels.filter((level) => level !== null), OTHER_LEVEL];
    const choices = [NOT_RECORDED, ...levels.map((level) => [level, level])];
    return choiceField(label, answers, at, { hint: meaning?.label, choices });
  }
  if (["yes_no", "checkbox"].includes(feature.notation)) {
    const choices = [NOT_RECORDED, [0, "No"], [1, "Yes"]];
    return choiceField(label, answers, at, { hint: meaning?.label, choices });
  }
  const hint = [meaning?.label, expected && `The median was about ${amount(median)}.`];
  return textField(label, answers, at, {
    hint: hint.filter(Boolean).join(". "),
    autocomplete: "off",
  });
}

function answer(found, model, ranking) {
  const shares = Object.entries(found.contributions)
    .filter(([, share]) => typeof share === "number" && Math.abs(share) > 1e-9)
    .sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const columns = {
    Feature: ([feature]) => feature,
    "Against a typical patient": ([, share]) =>
      `${share > 0 ? "Raises" : "Lowers"} the score by ${amount(Math.abs(share))}`,
  };
  return card(
    null,
    PREDICTIONS[model.target.kind](found, model, ranking),
    found.flags.map(({ feature, problem }) =>
      notice("warn", h("strong", {}, feature), ` ${PROBLEMS[problem]}`),
    ),
    shares.length > 0 && table(columns, shares),
    h(
      "p",
      { class: "hint" },
      "It describes patients like those studied, and does not replace clinical judgement.",
    ),
  );
}
