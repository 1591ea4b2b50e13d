// Tables. `columns` maps each heading to the function that gives an item's cell.
import { get } from "../api.js";
import { h } from "../dom.js";
import { actionButton } from "./actions.js";

export function table(columns, items) {
  const headings = Object.keys(columns).map((title) => h("th", { scope: "col" }, title));
  return h("table", {},
    h("thead", {}, h("tr", {}, headings)),
    h("tbody", {}, rows(columns, items)));
}

/** A table of one of the service's paged lists, with a button while there is more. */
export async function pagedTable(url, columns, whenEmpty) {
  let page = await get(url);
  if (!page.items.length) return h("p", { class: "empty" }, whenEmpty);
  const shown = table(columns, page.items);
  const more = actionButton("Show more", async () => {
    page = await get(`${url}?cursor=${encodeURIComponent(page.next_cursor)}`);
    shown.tBodies[0].append(...rows(columns, page.items));
    if (!page.next_cursor) more.remove();
  });
  return [shown, Boolean(page.next_cursor) && more];
}

// On a narrow screen each row is stacked, and `data-label` stands in for the headings.
function rows(columns, items) {
  return items.map((item) =>
    h("tr", {}, Object.entries(columns).map(([title, cell]) =>
      h("td", { "data-label": title }, cell(item)))));
}
