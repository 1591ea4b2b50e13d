// The searchable table of a dataset's columns.
import { h, replace } from "../dom.js";
import { count, listed, percent, plural } from "../format.js";
import { plainly } from "../messages.js";
import { search } from "../parts/column-search.js";
import { field } from "../parts/fields.js";
import { badge } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { can } from "../session.js";
import { entryInWords } from "./dictionary.js";
import { changeColumnButton } from "./guesses.js";

const COLUMNS_AT_A_TIME = 100;
const LEVELS_SHOWN = 4;

/** `view` holds the search and how far the table is unfolded, so that they outlast a redrawing. */
export function columnBrowser(dataset, view, onChanged) {
  const results = h("div");
  const tally = h("p", { class: "hint", role: "status" });
  const input = h("input", {
    type: "search",
    value: view.sought,
    oninput: () => show(COLUMNS_AT_A_TIME),
  });
  const more = h("button", { onclick: () => show(view.limit + COLUMNS_AT_A_TIME) }, "Show more");

  function show(limit) {
    Object.assign(view, { limit, sought: input.value });
    const found = search(dataset.profile.columns, input.value);
    const shown = found.slice(0, limit);
    replace(results, shown.length > 0 && table(tableColumns(dataset, onChanged), shown));
    tally.textContent = `Showing ${count(shown.length)} of ${plural(found.length, "column")}.`;
    more.hidden = shown.length === found.length;
  }
  show(view.limit ?? COLUMNS_AT_A_TIME);
  return [
    field("Find a column", input),
    results,
    h("div", { class: "actions" }, more, tally),
    h(
      "p",
      { class: "hint" },
      "A count is withheld where it would single out fewer than 11 patients.",
    ),
  ];
}

function tableColumns(dataset, onChanged) {
  const entries = new Map(Object.entries(dataset.dictionary ?? {}));
  return {
    Column: ({ name }) => {
      const { label, unit } = entries.get(name) ?? {};
      return [
        h("strong", {}, name),
        h("div", { class: "hint" }, [label, unit].filter(Boolean).join(", ")),
      ];
    },
    Type: ({ type }) => type,
    Missing: ({ missing }) => missingShare(missing, dataset.profile.rows),
    Distinct: ({ distinct }) => distinct !== null && count(distinct),
    Notes: (column) => notes(column, entryInWords(entries.get(column.name))),
    ...(can("datasets:write") && {
      Action: ({ name }) => changeColumnButton(dataset, name, onChanged),
    }),
  };
}

function missingShare(missing, rows) {
  if (missing === null) return "withheld";
  if (missing === 0) return "none";
  return missing / rows < 0.01 ? "<1%" : percent(missing / rows);
}

function notes({ set_aside, levels, distinct, notes }, overrules) {
  const common = levels.slice(0, LEVELS_SHOWN).map(({ name }) => name);
  const values = common.join(", ") + (distinct > common.length ? ", …" : "");
  return [
    set_aside && h("div", {}, badge("set aside", "warn"), " ", set_aside),
    overrules.length > 0 && h("div", {}, badge("dictionary", "info"), ` It ${listed(overrules)}.`),
    notes.map((note) => h("div", {}, plainly(note))),
    common.length > 0 && h("div", { class: "muted" }, `Values: ${values}`),
  ];
}
