// The blocks that pages are made of.
import { path } from "../api.js";
import { h } from "../dom.js";
import { experimentName, shortId } from "../format.js";
import { can } from "../session.js";

/** `back` is the [text, address] of the page above. */
export function heading(title, { back, summary, actions } = {}) {
  return h(
    "header",
    { class: "page-heading" },
    h(
      "div",
      {},
      back && h("a", { class: "back", href: back[1] }, back[0]),
      h("h1", { tabindex: -1 }, title),
      summary && h("p", { class: "muted" }, summary),
    ),
    actions && h("div", { class: "actions" }, actions),
  );
}

export const card = (title, ...content) =>
  h("section", { class: "card" }, title && h("h2", {}, title), content);

export const link = (text, href) => h("a", { href }, text);

export const runTag = (id) => h("span", { class: "run-tag" }, `#${shortId(id)}`);

export const experimentLink = (experiment) => [
  link(experimentName(experiment), path`#/experiments/${experiment.id}`),
  " ",
  runTag(experiment.id),
];

/** An experiment's dataset: a link, unless it would lead nowhere. */
export function datasetLink({ dataset, dataset_name, dataset_deleted }) {
  if (dataset_deleted) return h("span", { class: "muted" }, "deleted");
  if (dataset.includes(":")) return dataset; // a reference that has not been fetched
  const name = dataset_name ?? `Dataset ${shortId(dataset)}`;
  return can("experiments:run") || can("datasets:write")
    ? link(name, path`#/datasets/${dataset}`)
    : name;
}

export const linkButton = (text, href, style = "") =>
  h("a", { href, class: `button ${style}` }, text);

export const badge = (text, style = text) => h("span", { class: `badge ${style}` }, text);

export const notice = (style, ...content) => h("div", { class: `notice ${style}` }, content);

/** Names as chips. Those for which `isMarked` holds stand out. */
export const names = (list, isMarked = () => false) =>
  h(
    "ul",
    { class: "chips" },
    list.map((name) => h("li", {}, isMarked(name) ? h("mark", {}, name) : name)),
  );

/** A list whose items beyond `most` are folded away. */
export function foldedList(items, most, style = "bullets", foldedNoun = "more") {
  const list = (some) =>
    h(
      "ul",
      { class: style },
      some.map((item) => h("li", {}, item)),
    );
  return [
    most > 0 && list(items.slice(0, most)),
    items.length > most &&
      h(
        "details",
        {},
        h("summary", {}, `${items.length - most} ${foldedNoun}`),
        list(items.slice(most)),
      ),
  ];
}

/** Terms and their values; a term with no value is left out. */
export function facts(valuesByTerm) {
  const given = Object.entries(valuesByTerm).filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    given.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]),
  );
}
