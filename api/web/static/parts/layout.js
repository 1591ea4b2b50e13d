// The blocks that pages are made of.
import { h } from "../dom.js";

/** `back` is the [text, address] of the page above. */
export function heading(title, { back, summary, actions } = {}) {
  return h("header", { class: "page-heading" },
    h("div", {},
      back && h("a", { class: "back", href: back[1] }, back[0]),
      h("h1", { tabindex: -1 }, title),
      summary && h("p", { class: "muted" }, summary)),
    actions && h("div", { class: "actions" }, actions));
}

export const card = (title, ...content) =>
  h("section", { class: "card" }, title && h("h2", {}, title), content);

export const link = (text, href) => h("a", { href }, text);

export const linkButton = (text, href, style = "") => h("a", { href, class: `button ${style}` }, text);

export const badge = (text, style = text) => h("span", { class: `badge ${style}` }, text);

export const names = (list) =>
  h("ul", { class: "chips" }, list.map((name) => h("li", {}, name)));

/** Terms and their values; a term with no value is left out. */
export function facts(valuesByTerm) {
  const given = Object.entries(valuesByTerm).filter(([, value]) => value);
  return h("dl", { class: "facts" },
    given.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]));
}
