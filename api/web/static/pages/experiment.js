import { get, path, post, send } from "../api.js";
import { h } from "../dom.js";
import { experimentTitle, time } from "../format.js";
import { confirmation } from "../parts/actions.js";
import { badge, card, heading, linkButton } from "../parts/layout.js";
import { isUnfinished, liveProgress } from "../parts/progress.js";
import { downloadButtons, reportFrame } from "../parts/report.js";
import { can } from "../session.js";

export async function experimentPage(context, id) {
  const experiment = await get(path`experiments/${id}`);
  const { status, target, created_at } = experiment;
  const view = isUnfinished(experiment) ? unfinished : status === "succeeded" ? succeeded : stopped;
  const { actions, content } = view(experiment, context);
  return [
    heading(experimentTitle(experiment), {
      back: ["Experiments", "#/experiments"],
      summary: [
        !isUnfinished(experiment) && [badge(status), " "],
        `Outcome: ${target} · submitted ${time(created_at)}`,
      ],
      actions,
    }),
    content,
  ];
}

function unfinished(experiment, context) {
  const onclick = () =>
    confirmation("Cancel this experiment?", h("p", {}, "The work done so far is discarded."),
      "Cancel experiment", () => post(path`experiments/${experiment.id}/cancel`), "danger");
  return {
    actions: can("experiments:run") && h("button", { onclick }, "Cancel"),
    content: card(null,
      liveProgress(experiment, context),
      h("p", { class: "muted" }, "You can close this page: the experiment goes on without it.")),
  };
}

function succeeded(experiment, { signal }) {
  if (!can("reports:read")) {
    return { content: card(null, h("p", {}, "To read its report, a key needs the scope reports:read.")) };
  }
  const publish = path`#/experiments/${experiment.id}/publish`;
  return {
    actions: [can("rankings:publish") && linkButton("Publish", publish, "primary"), edits(experiment)],
    content: [downloadButtons(experiment), reportFrame(experiment, signal)],
  };
}

function stopped(experiment) {
  const { error } = experiment;
  return {
    actions: edits(experiment),
    content: error
      ? card("Why it failed", h("p", { class: "notice bad" }, error.message))
      : card(null, h("p", {}, "It was cancelled before it had results.")),
  };
}

function edits({ id, dataset }) {
  const isStored = !dataset.includes(":"); // else a reference that was never snapshotted
  const onclick = () =>
    confirmation("Delete this experiment?",
      h("p", {}, "Its results and report are removed for good. Published rankings stay as they are."),
      "Delete experiment", async () => {
        await send("DELETE", path`experiments/${id}`);
        location.hash = "#/experiments";
      }, "danger");
  return can("experiments:run") && [
    isStored && linkButton("Edit and run again", path`#/datasets/${dataset}/experiment?from=${id}`),
    h("button", { onclick }, "Delete"),
  ];
}
