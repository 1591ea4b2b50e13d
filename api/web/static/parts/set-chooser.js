// Menus over an experiment's evaluated sets. They start at the recommendation.
import { h, replace } from "../dom.js";
import { field } from "./fields.js";

/** Keeps the choice in `answers.set`, as the fields of a request to publish it. */
export function setChooser(results, answers, onChange) {
  const sets = publishableSets(results);
  if (!sets.length)
    throw new Error("This experiment ranks only components, so it has no set to publish.");
  const start = answers.set ?? results.recommendation ?? {};
  const [origin, classifier, k] = [h("select"), h("select"), h("select")];
  const distinct = (among, key) => [...new Set(among.map((set) => set[key]))];

  function update() {
    offer(origin, distinct(sets, "origin"), originOf(start));
    const ofOrigin = sets.filter((set) => set.origin === origin.value);
    offer(classifier, distinct(ofOrigin, "classifier"), start.classifier);
    const ofMethod = ofOrigin.filter((set) => set.classifier === classifier.value);
    offer(k, distinct(ofMethod, "size"), start.k);
    answers.set = ofMethod.find((set) => set.size === Number(k.value)).request;
  }
  update();

  const onchange = () => {
    update();
    onChange();
  };
  return h(
    "div",
    { class: "field-row", onchange },
    field("Chosen by", origin),
    field("Classifier", classifier),
    field("Features", k),
  );
}

/** Offer `values`, keeping the present choice if it is among them and else taking `preferred`. */
function offer(select, values, preferred) {
  const texts = values.map(String);
  const wanted = [select.value, String(preferred)].find((text) => texts.includes(text));
  replace(
    select,
    texts.map((value) => h("option", { value, selected: value === wanted }, value)),
  );
}

const originOf = ({ selector, reference }) => selector ?? `List: ${reference}`;

function publishableSets({ evaluations, references, selectors }) {
  const selected = evaluations
    .filter(({ selector }) => selectors[selector].publishable)
    .map(({ selector, classifier, k }) => [{ selector, classifier, k }, k]);
  // Neither `all_features` nor an existing score, which has a column, is a list to publish.
  const listed = references
    .filter(({ features, column }) => features && !column)
    .map(({ name, classifier, features }) => [{ reference: name, classifier }, features.length]);
  return [...selected, ...listed].map(([request, size]) => ({
    request,
    size,
    origin: originOf(request),
    classifier: request.classifier,
  }));
}
