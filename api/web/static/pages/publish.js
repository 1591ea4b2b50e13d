import { get, path, post } from "../api.js";
import { h, replace } from "../dom.js";
import { estimate, experimentTitle, method, plural } from "../format.js";
import { actionForm } from "../parts/actions.js";
import { field } from "../parts/fields.js";
import { card, facts, heading, names } from "../parts/layout.js";

export async function publishPage(_, id) {
  const [experiment, results] = await Promise.all([
    get(path`experiments/${id}`),
    get(path`experiments/${id}/results`),
  ]);
  const preview = h("div", { class: "preview" });
  const chooser = setChooser(results, (set) => replace(preview, describe(set, results)));
  const name = h("input", {
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}",
    title: "No spaces: for example, icu-first-day.",
  });
  const reason = h("input", { required: true, maxlength: 2000 });
  const form = actionForm([
    chooser.fields,
    preview,
    field("Ranking name", name,
      "Letters, digits, dots, dashes and underscores. An existing name gets a new version."),
    field("Reason", reason, "Kept with the version, for whoever asks why later."),
  ], "Publish", async () => {
    const acknowledge = [...preview.querySelectorAll("input:checked")].map(({ value }) => value);
    const json = { experiment: id, ...chooser.request(), reason: reason.value, acknowledge };
    await post(path`rankings/${name.value}/versions`, { json });
    location.hash = path`#/rankings/${name.value}`;
  });
  return h("div", { class: "medium" },
    heading("Publish a ranking", {
      back: [experimentTitle(experiment), path`#/experiments/${id}`],
      summary: "Systems that fetch this ranking get the new version at once.",
    }),
    card(null, form));
}

/** Menus over the evaluated sets. They start at the recommendation. */
function setChooser(results, onChange) {
  const sets = publishableSets(results);
  if (!sets.length) throw new Error("This experiment ranks only components, so it has no set to publish.");
  const best = results.recommendation;
  const [origin, classifier, k] = [h("select"), h("select"), h("select")];
  const distinct = (among, key) => [...new Set(among.map((set) => set[key]))];
  let chosen;

  function update() {
    offer(origin, distinct(sets, "origin"), best?.selector);
    const ofOrigin = sets.filter((set) => set.origin === origin.value);
    offer(classifier, distinct(ofOrigin, "classifier"), best?.classifier);
    const ofMethod = ofOrigin.filter((set) => set.classifier === classifier.value);
    offer(k, distinct(ofMethod, "k"), best?.k);
    onChange((chosen = ofMethod.find((set) => set.k === Number(k.value))));
  }
  update();

  return {
    fields: h("div", { class: "field-row", onchange: update },
      field("Chosen by", origin), field("Classifier", classifier), field("Features", k)),
    request() {
      const { reference, selector, classifier, k } = chosen;
      return reference ? { reference, classifier } : { selector, classifier, k };
    },
  };
}

/** Offer `values`, keeping the present choice if it is among them and else taking `preferred`. */
function offer(select, values, preferred) {
  const texts = values.map(String);
  const wanted = [select.value, String(preferred)].find((text) => texts.includes(text));
  replace(select, texts.map((value) => h("option", { value, selected: value === wanted }, value)));
}

function publishableSets({ evaluations, references, selectors }) {
  const selected = evaluations
    .filter(({ selector }) => selectors[selector].publishable)
    .map((set) => ({ ...set, origin: set.selector }));
  const listed = references
    .filter(({ features }) => features)
    .map((set) => ({ ...set, origin: `List: ${set.name}`, reference: set.name, k: set.features.length }));
  return [...selected, ...listed];
}

function describe(set, { rankings, recommendation, spec, warnings }) {
  const features = set.features ?? rankings[set.selector].slice(0, set.k).map((row) => row.feature);
  const needed = [...features, ...spec.always_include];
  const leaks = warnings.filter(
    ({ code, feature }) => code === "suspected_leak" && needed.includes(feature));
  const recommended = ["selector", "classifier", "k"].every((key) => set[key] === recommendation?.[key]);
  return [
    h("h2", {}, recommended ? "The recommended set" : "Not the recommended set"),
    facts({
      Method: method(set),
      "AUC (95% interval)": estimate(set.metrics.roc_auc),
      [plural(features.length, "feature")]: names(features),
      "Always included": spec.always_include.length > 0 && names(spec.always_include),
    }),
    leaks.map(acknowledgement),
  ];
}

function acknowledgement({ feature, message }) {
  return h("div", { class: "notice warn" },
    h("p", {}, h("strong", {}, "Suspected leak. "), message),
    h("label", { class: "check" },
      h("input", { type: "checkbox", required: true, value: feature }),
      h("span", {}, `I confirm that ${feature} is known before the outcome.`)));
}
