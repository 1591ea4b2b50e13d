// What an experiment set aside or doubted, each with the buttons that run it again otherwise.
import { h } from "../dom.js";
import { listed, plural } from "../format.js";
import { plainly } from "../messages.js";
import { openFormWith } from "../spec/draft.js";
import { changeInWords, restoringInWords } from "../spec/labels.js";
import { changeIn, changesOf } from "../spec/lines.js";
import { actionButton } from "./actions.js";
import { foldedList } from "./layout.js";

const MOST_SHOWN = 8;
const LEAKS = ["leak", "outcome_copy"];

export const remedyButtons = ({ id, dataset }, changes, inWords = changeInWords) =>
  h(
    "div",
    { class: "actions" },
    changes.map((change) =>
      actionButton(inWords(change), () => openFormWith(change, dataset, id), "small"),
    ),
  );

/** Open from the start if a leak, or a doubt about when a recommended feature is known, is among them. */
export function remedies(experiment, { excluded, warnings, recommendation }) {
  const gone = new Set(excluded.map(({ feature }) => feature));
  const doubts = warnings
    .filter(({ feature }) => !gone.has(feature))
    .map((warning) => doubt(warning, recommendation?.features ?? []));
  const found = [...setAside(excluded), ...onceEach(doubts)]
    .filter(({ changes }) => changes.length)
    .sort((a, b) => b.isUrgent - a.isUrgent);
  const items = found.map(({ text, changes, inWords }) => [
    h("p", {}, text),
    remedyButtons(experiment, changes, inWords),
  ]);
  return (
    found.length > 0 &&
    h(
      "details",
      { class: "card", open: found[0].isUrgent },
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
    changes: [changeIn(line)].filter(Boolean),
    inWords: restoringInWords,
    isUrgent: LEAKS.includes(alike[0].kind),
  }));
}

/** Warnings with one remedy, such as a code found in many columns, share a row. */
function onceEach(doubts) {
  const byRemedy = Map.groupBy(doubts, ({ changes }) => JSON.stringify(changes));
  return [...byRemedy.values()].map(([first, ...others]) => ({
    ...first,
    text: [
      first.text,
      others.length > 0 && ` The same goes for ${plural(others.length, "other column")}.`,
    ],
  }));
}

function doubt(warning, recommended) {
  const { code, feature, message } = warning;
  const isSuspected = code === "suspected_leak";
  const mayBeLate = isSuspected || code === "doubtful_timing";
  const changes = changesOf(warning);
  if (mayBeLate && !changes.some(({ exclude }) => exclude)) changes.push({ exclude: [feature] });
  return {
    text: plainly(message),
    changes,
    isUrgent: isSuspected || (mayBeLate && recommended.includes(feature)),
  };
}
