import { get, getIfThere, path, post } from "../api.js";
import { h } from "../dom.js";
import { experimentName, time } from "../format.js";
import { plainly } from "../messages.js";
import { confirmation } from "../parts/actions.js";
import { deleteButton } from "../parts/deletion.js";
import { badge, card, datasetLink, heading, linkButton, notice, runTag } from "../parts/layout.js";
import { isUnfinished, liveProgress } from "../parts/progress.js";
import { remedies, remedyButtons } from "../parts/remedies.js";
import { downloadButtons, reportFrame } from "../parts/report.js";
import { can } from "../session.js";
import { formAddress } from "../spec/draft.js";
import { changesOf } from "../spec/lines.js";

export async function experimentPage(context, id) {
  const experiment = await get(path`experiments/${id}`);
  const { status, created_at, created_by_name } = experiment;
  const view = isUnfinished(experiment) ? unfinished : status === "succeeded" ? succeeded : stopped;
  const { actions, content } = await view(experiment, context);
  return [
    heading(experimentName(experiment), {
      back: ["Experiments", "#/experiments"],
      summary: [
        !isUnfinished(experiment) && [badge(status), " "],
        runTag(id),
        " · Dataset: ",
        datasetLink(experiment),
        ` · ${time(created_at)} by ${created_by_name}`,
      ],
      actions,
    }),
    content,
  ];
}

function unfinished(experiment, context) {
  const cancel = () =>
    post(path`experiments/${experiment.id}/cancel`, { undone: "the experiment goes on" });
  const onclick = () =>
    confirmation(
      "Cancel this experiment?",
      h("p", {}, "The work done so far is discarded."),
      "Cancel experiment",
      cancel,
      { style: "danger" },
    );
  return {
    actions: can("experiments:run") && h("button", { onclick }, "Cancel"),
    content: card(
      null,
      liveProgress(experiment, context),
      h("p", { class: "muted" }, "You can close this page: the experiment goes on without it."),
    ),
  };
}

async function succeeded(experiment, { signal }) {
  const { id, rerun_of } = experiment;
  if (!can("reports:read")) {
    return {
      actions: edits(experiment),
      content: card(
        null,
        h("p", {}, "Your key may not read reports. Ask your administrator for one that may."),
      ),
    };
  }
  const [results, original] = await Promise.all([
    get(path`experiments/${id}/results`),
    rerun_of && getIfThere(path`experiments/${rerun_of}`),
  ]);
  return {
    actions: [
      can("rankings:publish") &&
        linkButton(
          "Publish",
          path`#/experiments/${id}/publish`,
          results.recommendation ? "primary" : "",
        ),
      original?.status === "succeeded" &&
        linkButton("Compare with the original", path`#/experiments/${rerun_of}/beside/${id}`),
      edits(experiment),
    ],
    content: [
      canRerun(experiment) && remedies(experiment, results),
      downloadButtons(experiment, results.recommendation !== null),
      reportFrame(experiment, signal),
    ],
  };
}

function stopped(experiment) {
  const { error } = experiment;
  return {
    actions: edits(experiment),
    content: error
      ? card(
          "Why it failed",
          notice("bad", plainly(error.message)),
          canRerun(experiment) && remedyButtons(experiment, changesOf(error)),
        )
      : card(null, h("p", {}, "It was cancelled before it had results.")),
  };
}

// With a colon, `dataset` is a reference that was never fetched, so its columns are unknown.
const canRerun = ({ dataset, dataset_deleted }) =>
  can("experiments:run") && !dataset_deleted && !dataset.includes(":");

const edits = (experiment) => [
  canRerun(experiment) &&
    linkButton("Edit and run again", formAddress(experiment.dataset, experiment.id)),
  can("experiments:run") && deleteButton("experiment", experiment.id, experimentName(experiment)),
];
