import { get, path } from "../api.js";
import { experimentTitle, percent, time } from "../format.js";
import { badge, card, heading, link, linkButton } from "../parts/layout.js";
import { pagedTable } from "../parts/tables.js";
import { can } from "../session.js";

const columns = (datasetNames) => ({
  Name: (experiment) => link(experimentTitle(experiment), path`#/experiments/${experiment.id}`),
  ...(datasetNames && {
    Dataset: ({ dataset }) =>
      datasetNames.has(dataset) && link(datasetNames.get(dataset), path`#/datasets/${dataset}`),
  }),
  Outcome: ({ target }) => target,
  Status: ({ status, progress }) =>
    badge(status === "running" ? `running, ${percent(progress.fraction)}` : status, status),
  Submitted: ({ created_at }) => time(created_at),
});

/** Of the newest datasets, by id; null for a key that may not see them. */
async function namesOfDatasets() {
  if (!can("experiments:run") && !can("datasets:write")) return null;
  const { items } = await get("datasets?limit=1000");
  return new Map(items.map(({ id, name, source }) => [id, name ?? source ?? id]));
}

export async function experimentsPage() {
  const shown = columns(await namesOfDatasets());
  return [
    heading("Experiments", {
      summary: "Each one ranks a dataset's variables and tests how few are enough.",
      actions: can("experiments:run") && linkButton("Choose a dataset", "#/datasets"),
    }),
    card(null, await pagedTable("experiments", shown, "No experiment yet. Start one from a dataset.")),
  ];
}
