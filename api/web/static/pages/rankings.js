import { path } from "../api.js";
import { h } from "../dom.js";
import { count, time } from "../format.js";
import { badge, card, heading, link } from "../parts/layout.js";
import { outcomeInWords } from "../parts/lists.js";
import { pagedTable } from "../parts/tables.js";
import { scoreCell } from "../scores.js";
import { caller } from "../session.js";

const COLUMNS = {
  Name: ({ name, project, withdrawn }) => [
    link(name, path`#/rankings/${name}`),
    withdrawn && [" ", badge("withdrawn", "bad")],
    project !== caller().project && h("div", { class: "hint" }, `From the project ${project}`),
  ],
  Outcome: outcomeInWords,
  Features: ({ k }) => count(k),
  Score: scoreCell,
  Version: ({ version, published_at }) => [
    version,
    h("div", { class: "hint" }, time(published_at)),
  ],
};

export async function rankingsPage() {
  const whenEmpty = "Nothing is published yet. Open a finished experiment to publish its features.";
  return [
    heading("Rankings", { summary: "The published feature sets that other systems fetch." }),
    card(null, await pagedTable("rankings?withdrawn=true", COLUMNS, whenEmpty)),
  ];
}
