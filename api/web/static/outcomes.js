// How one patient's prediction is shown, for each kind of outcome.
import { h } from "./dom.js";
import { table } from "./parts/tables.js";

const risk = (share) =>
  share < 0.001 ? "under 0.1%" : share > 0.999 ? "over 99.9%" : `${(100 * share).toFixed(1)}%`;

export const amount = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

export const PREDICTIONS = {
  classes(found, { target, threshold }, ranking) {
    if (target.classes.length > 2) {
      return [
        h("h2", {}, `Most probable: ${found.predicted_class}`),
        table(
          { Class: (each) => each, Risk: (each) => risk(found[`prediction_${each}`]) },
          target.classes,
        ),
      ];
    }
    const side = found.predicted_class === target.classes[1] ? "reaches" : "is below";
    return [
      h("h2", {}, `Risk of ${ranking.target} = ${target.classes[1]}: ${risk(found.prediction)}`),
      h("p", {}, `This ${side} the model's threshold of ${risk(threshold)}.`),
    ];
  },

  continuous(found, model, ranking) {
    const [low, high] = [found.prediction_low, found.prediction_high].map(amount);
    return [
      h("h2", {}, `Expected ${ranking.target}: ${amount(found.prediction)}`),
      h("p", {}, `95% of such patients lie between ${low} and ${high}.`),
    ];
  },

  survival(found, { target }, ranking) {
    const event = `${ranking.target} = ${target.event.join(" or ")}`;
    const horizon = `${target.horizon} ${target.unit ?? `of ${target.follow_up}`}`;
    return h("h2", {}, `Risk of ${event} by ${horizon}: ${risk(found.prediction)}`);
  },
};
