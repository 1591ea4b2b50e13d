// What an experiment set aside or doubted, each with the buttons that run it again otherwise.
import { h } from "../dom.js";
import { listed, plural } from "../format.js";
import { plainly } from "../messages.js";
import { openFormWith } from "../spec/draft.js";
import { changeInWords, restoringInWords } from "../spec/labels.js";
import { changeIn } from "../spec/lines.js";
import { actionButton } from "./actions.js";
import { foldedList } from "./layout.js";

const MOST_SHOWN = 8;
const LEAKS = ["leak", "outcome_copy"];

/** The changes that a message spells out between backticks. */
export const changesIn = (message) =>
  [...message.matchAll(/`([^`]+)`/g)].flatMap(([, code]) => changeIn(code) ?? []);

export const remedyButtons = ({ id, dataset }, changes, inWords = changeInWords) =>
  h(
    "div",
    { class: "actions" },
    changes.map((change) =>
      actionButton(inWords(change), () => openFormWith(change, dataset, id), "small"),
    ),
  );

/** Open from the start if a leak is among them. */
export function remedies(experiment, { excluded, warnings }) {
  const gone = new Set(excluded.map(({ feature }) => feature));
  const found = [
    ...setAside(excluded),
    ...warnings.filter(({ feature }) => !gone.has(feature)).map(doubt),
  ]
    .filter(({ changes }) => changes.length)
    .sort((a, b) => b.isLeak - a.isLeak);
  const items = found.map(({ text, changes, inWords }) => [
    h("p", {}, text),
    remedyButtons(experiment, changes, inWords),
  ]);
  return (
    found.length > 0 &&
    h(
      "details",
      { class: "card", open: found[0].isLeak },
      h("summary", {}, `${plural(found.length, "thing")} that you can overrule`),
      h("p", { class: "hint" }, "A button opens this experiment's form with that change made."),
      foldedList(items, MOST_SHOWN, "remedies"),
    )
  );
}

/** Features that one line restores, such as all that are rarely recorded, share a row. */
function setAside(excluded) {
  const byLine = Map.groupBy(
    excluded.filter(({ restore }) => restore),
    ({ restore }) => restore,
  );
  return [...byLine].map(([line, alike]) => ({
    text: [
      h("strong", {}, `Set aside: ${listed(alike.map(({ feature }) => feature))}. `),
      alike.every(({ reason }) => reason === alike[0].reason) && plainly(alike[0].reason),
    ],
    changes: changesIn(`\`${line}\``),
    inWords: restoringInWords,
    isLeak: LEAKS.includes(alike[0].kind),
  }));
}

function doubt({ code, feature, message }) {
  const isLeak = code === "suspected_leak";
  const changes = [...changesIn(message), ...(isLeak ? [{ exclude: [feature] }] : [])];
  return { text: plainly(message), changes, isLeak };
}
