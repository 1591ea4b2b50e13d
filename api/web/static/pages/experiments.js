import { path } from "../api.js";
import { experimentTitle, percent, time } from "../format.js";
import { badge, card, heading, link, linkButton } from "../parts/layout.js";
import { pagedTable } from "../parts/tables.js";
import { can } from "../session.js";

const COLUMNS = {
  Name: (experiment) => link(experimentTitle(experiment), path`#/experiments/${experiment.id}`),
  Outcome: ({ target }) => target,
  Status: ({ status, progress }) =>
    badge(status === "running" ? `running, ${percent(progress.fraction)}` : status, status),
  Submitted: ({ created_at }) => time(created_at),
};

export async function experimentsPage() {
  return [
    heading("Experiments", {
      summary: "Each one ranks a dataset's variables and tests how few are enough.",
      actions: can("experiments:run") && linkButton("Choose a dataset", "#/datasets"),
    }),
    card(null, await pagedTable("experiments", COLUMNS, "No experiment yet. Start one from a dataset.")),
  ];
}
