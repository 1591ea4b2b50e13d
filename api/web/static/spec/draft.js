// The draft of a new experiment, which buttons on other pages can change before its form opens.
import { get, path, withQuery } from "../api.js";
import { openDraft } from "../drafts.js";
import { answersOf, applyChange } from "./answers.js";

/** `from` is the id of the experiment that is being run again, if any. */
export async function experimentDraft(dataset, from) {
  const spec = from ? await get(path`experiments/${from}/spec`) : {};
  return openDraft(`experiment ${dataset} ${from ?? ""}`, answersOf(spec));
}

export const formAddress = (dataset, from) =>
  withQuery(path`#/datasets/${dataset}/experiment`, { from });

/** Open the form with `change` made, which `answers.lastChange` tells it of. Changes add up until it is sent. */
export async function openFormWith(change, dataset, from) {
  const draft = await experimentDraft(dataset, from);
  applyChange(draft.answers, change);
  draft.answers.lastChange = change;
  draft.save();
  location.hash = formAddress(dataset, from);
}
