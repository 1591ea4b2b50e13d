import { get, path, send } from "../api.js";
import { h, replace } from "../dom.js";
import { bytes, count, percent, plural, time } from "../format.js";
import { confirmation } from "../parts/actions.js";
import { search } from "../parts/column-search.js";
import { field } from "../parts/fields.js";
import { badge, card, heading, linkButton } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { can } from "../session.js";

const COLUMNS_AT_A_TIME = 100;
const LEVELS_SHOWN = 4;

export async function datasetPage(_, id) {
  const { name, size, created_at, profile } = await get(path`datasets/${id}`);
  const shape = [plural(profile.rows, "row"), plural(profile.columns.length, "column")];
  return [
    heading(name ?? id, {
      back: ["Datasets", "#/datasets"],
      summary: [...shape, bytes(size), `added ${time(created_at)}`].join(" · "),
      actions: [
        can("experiments:run") &&
          linkButton("New experiment", path`#/datasets/${id}/experiment`, "primary"),
        can("datasets:write") && h("button", { onclick: () => askToDelete(id) }, "Delete"),
      ],
    }),
    profile.warnings.map(({ message }) => h("p", { class: "notice warn" }, message)),
    card("Columns", columnBrowser(profile)),
  ];
}

function askToDelete(id) {
  const consequence = h("p", {}, "Its file is removed for good. Published rankings stay as they are.");
  confirmation("Delete this dataset?", consequence, "Delete dataset", async () => {
    await send("DELETE", path`datasets/${id}`);
    location.hash = "#/datasets";
  }, "danger");
}

function columnBrowser(profile) {
  const results = h("div");
  const tally = h("p", { class: "hint", role: "status" });
  const input = h("input", { type: "search", oninput: () => show(COLUMNS_AT_A_TIME) });
  const more = h("button", { onclick: () => show(shown.length + COLUMNS_AT_A_TIME) }, "Show more");
  let shown;

  function show(limit) {
    const found = search(profile.columns, input.value);
    shown = found.slice(0, limit);
    replace(results, shown.length > 0 && table(profileColumns(profile.rows), shown));
    tally.textContent = `Showing ${count(shown.length)} of ${plural(found.length, "column")}.`;
    more.hidden = shown.length === found.length;
  }
  show(COLUMNS_AT_A_TIME);
  const footer = [
    h("div", { class: "actions" }, more, tally),
    h("p", { class: "hint" }, "A count is withheld where it would single out fewer than 11 patients."),
  ];
  return [field("Find a column", input), results, footer];
}

function profileColumns(rows) {
  return {
    Column: ({ name }) => h("strong", {}, name),
    Type: ({ type }) => type,
    Missing: ({ missing }) => missingShare(missing, rows),
    Distinct: ({ distinct }) => distinct !== null && count(distinct),
    Notes: notes,
  };
}

function missingShare(missing, rows) {
  if (missing === null) return "withheld";
  if (missing === 0) return "none";
  return missing / rows < 0.01 ? "<1%" : percent(missing / rows);
}

function notes({ set_aside, levels, distinct, notes }) {
  const common = levels.slice(0, LEVELS_SHOWN).map(({ name }) => name);
  const values = common.join(", ") + (distinct > common.length ? ", …" : "");
  return [
    set_aside && h("div", {}, badge("set aside", "warn"), " ", set_aside),
    notes.map((note) => h("div", {}, note)),
    common.length > 0 && h("div", { class: "muted" }, `Values: ${values}`),
  ];
}
