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
  fixed_list: {
    brief: "of a list fixed beforehand",
    full: "Scored on unseen rows, with no pick among lists to flatter it.",
  },
};
const FLATTERED = {
  brief: "may be flattered by the pick",
  full: "Scored on the rows that also picked the list, so new patients will probably see less.",
};

const metricName = (metric = "roc_auc") => METRICS[metric] ?? metric;

export const scoreText = (metric, score) => `${metricName(metric)} ${estimate(score)}`;

/** For a cell of a list: the score, its interval, and a few words on its basis. */
export function scoreCell({ metric, score, basis }) {
  if (!score) return null;
  const { mean, low, high } = score.mean === undefined ? { mean: score, low: null } : score;
  return [
    h("div", { class: "unbroken" }, scoreText(metric, { mean, low, high })),
    h("div", { class: "hint" }, (BASES[basis] ?? FLATTERED).brief),
  ];
}

/** Of a recommendation, or a published version's evidence. Those of 0.1.0 name no basis. */
export const basisInWords = ({ basis, selection_biased }) =>
  (BASES[basis] ?? (selection_biased === false ? BASES.fixed_list : FLATTERED)).full;
