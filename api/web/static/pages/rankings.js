import { path } from "../api.js";
import { count, time } from "../format.js";
import { card, heading, link } from "../parts/layout.js";
import { pagedTable } from "../parts/tables.js";

const COLUMNS = {
  Name: ({ name }) => link(name, path`#/rankings/${name}`),
  Outcome: ({ target }) => target,
  Features: ({ k }) => count(k),
  Version: ({ version }) => version,
  Published: ({ published_at }) => time(published_at),
};

export async function rankingsPage() {
  const whenEmpty = "Nothing is published yet. Open a finished experiment to publish its features.";
  return [
    heading("Rankings", { summary: "The published feature sets that other systems fetch." }),
    card(null, await pagedTable("rankings", COLUMNS, whenEmpty)),
  ];
}
