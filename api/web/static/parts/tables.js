// Tables. `columns` maps each heading to the function that gives an item's cell.
import { get, withQuery } from "../api.js";
import { h } from "../dom.js";
import { actionButton } from "./actions.js";

const PAGE_SIZE = 100;
const LARGEST_PAGE = 1000;

export function table(columns, items) {
  const headings = Object.keys(columns).map((title) => h("th", { scope: "col" }, title));
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, headings)),
    h(
      "tbody",
      {},
      items.map((item) => row(columns, item)),
    ),
  );
}

/** A table of one of the service's paged lists, with a button while there is more. */
export const pagedTable = async (url, columns, whenEmpty) =>
  (await liveTable(url, columns, whenEmpty)).element;

/** A paged table that `refresh()` brings up to date. It gives the items, as `items()` does. */
export async function liveTable(url, columns, whenEmpty) {
  const grid = table(columns, []);
  const empty = h("p", { class: "empty" }, whenEmpty);
  const more = actionButton("Show more", async () => {
    const next = await get(withQuery(url, { cursor: page.next_cursor }));
    show({ ...next, items: [...page.items, ...next.items] });
  });
  let page = { items: [] };
  let rows = new Map();

  // An unchanged row is left in place, so that it keeps the keyboard's focus and any selected text.
  function show(latest) {
    page = latest;
    const before = rows;
    rows = new Map(
      page.items.map((item) => {
        const text = JSON.stringify(item);
        return [text, before.get(text) ?? row(columns, item)];
      }),
    );
    before.forEach((element, text) => rows.has(text) || element.remove());
    const [body] = grid.tBodies;
    [...rows.values()].forEach(
      (element, at) => body.rows[at] === element || body.insertBefore(element, body.rows[at]),
    );
    grid.hidden = !(empty.hidden = rows.size > 0);
    more.hidden = !page.next_cursor;
  }

  async function refresh(signal) {
    const limit = Math.min(Math.max(page.items.length, PAGE_SIZE), LARGEST_PAGE);
    show(await get(withQuery(url, { limit }), { signal }));
  }

  await refresh();
  return { element: [grid, empty, more], refresh, items: () => page.items };
}

// On a narrow screen each row is stacked, and `data-label` stands in for the headings.
const row = (columns, item) =>
  h(
    "tr",
    {},
    Object.entries(columns).map(([title, cell]) => h("td", { "data-label": title }, cell(item))),
  );
