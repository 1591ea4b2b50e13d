import { get, getAll, path, post, withQuery } from "../api.js";
import { h } from "../dom.js";
import { datasetName } from "../format.js";
import { fieldAtFault } from "../messages.js";
import { actionForm, draftNotice } from "../parts/actions.js";
import { settleColumns } from "../parts/column-fields.js";
import { card, experimentLink, heading } from "../parts/layout.js";
import { specOf } from "../spec/answers.js";
import { experimentDraft } from "../spec/draft.js";
import { markField, specFields } from "../spec/form.js";
import { changeInWords } from "../spec/labels.js";

/** With `?from=`, the form starts from that experiment's spec. */
export async function newExperimentPage({ query, reload }, id) {
  const from = query.get("from");
  const [dataset, datasets, earlier, draft] = await Promise.all([
    get(path`datasets/${id}`),
    getAll("datasets"),
    from && get(path`experiments/${from}`),
    experimentDraft(id, from),
  ]);
  const { lastChange } = draft.answers;
  delete draft.answers.lastChange; // it is told once, since it may be undone below
  const others = datasets.filter((other) => other.id !== id);

  async function start(form) {
    settleColumns(form);
    const json = { ...specOf(draft.answers), dataset: id };
    const headers = { "Idempotency-Key": draft.idempotencyKey(json) };
    try {
      const url = withQuery("experiments", { rerun_of: from });
      const experiment = await post(url, {
        json,
        headers,
        undone: "the experiment was not started",
      });
      location.hash = path`#/experiments/${experiment.id}`;
    } catch (error) {
      markField(form, fieldAtFault(error.problem?.detail) ?? "");
      throw error;
    }
  }

  const fields = specFields(draft.answers, dataset.profile.columns, others);
  return h(
    "div",
    { class: "medium" },
    heading("New experiment", {
      back: [datasetName(dataset), path`#/datasets/${id}`],
      summary: earlier && ["With the settings of ", experimentLink(earlier)],
    }),
    draftNotice(draft, reload, lastChange && `Changed below: ${changeInWords(lastChange)}. `),
    card(null, actionForm(fields, "Start experiment", start, { draft })),
  );
}
