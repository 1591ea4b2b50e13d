// The one score that a list is quoted with, and what it rests on, in plain words.
import { h } from "./dom.js";
import { estimate } from "./format.js";

const METRICS = { roc_auc: "AUC", c_index: "C-index", r2: "R²" };
const BASES = {
  nested: {
    brief: "on rows unseen by the pick",
    full: "Scored on rows that had no part in picking the list.",
  },
  bias_corrected: {
    brief: "corrected for the pick",
    full: "Corrected for the luck of picking the best of many lists.",
  },
  later_rows: {
    brief: "on later rows",
    full: "Scored on later rows, which had no part in picking the list.",
  },
  one_of_many: {
    brief: "flattered if picked for it",
    full: "One of many sets scored on the same rows. If it was picked for its score, new patients will see less.",
  },
  fixed_list: {
    brief: "of a list fixed beforehand",
    full: "Scored on unseen rows, with no pick among lists to flatter it.",
  },
};
const UNRECORDED = {
  brief: "basis not recorded",
  full: "The basis of this score was not recorded.",
};

export const metricName = (metric = "roc_auc") => METRICS[metric] ?? metric;

export const scoreText = (metric, score) => `${metricName(metric)} ${estimate(score)}`;

/** For a cell of a list: the score, its interval, and a few words on its basis. */
export function scoreCell({ metric, score, basis }) {
  if (!score) return null;
  const { mean, low, high } = score.mean === undefined ? { mean: score, low: null } : score;
  return [
    h("div", { class: "unbroken" }, scoreText(metric, { mean, low, high })),
    h("div", { class: "hint" }, (BASES[basis] ?? UNRECORDED).brief),
  ];
}

/** Of a recommendation, or a published version's evidence. Those of 0.1.0 name no basis. */
export const basisInWords = ({ basis, selection_biased }) =>
  (BASES[basis] ?? (selection_biased ? BASES.one_of_many : UNRECORDED)).full;
