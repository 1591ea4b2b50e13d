// Deleting a dataset or an experiment, after naming what depends on it.
import { get, path, send } from "../api.js";
import { h } from "../dom.js";
import { actionButton, confirmation } from "./actions.js";
import { badge, experimentLink, foldedList, link } from "./layout.js";

const MOST_NAMED = 6;
const CONSEQUENCES = {
  dataset: {
    itself: "Its file is removed for good.",
    experiments: "These experiments keep their results, but cannot be run again:",
    rankings: "These rankings were made from it. They stay published:",
  },
  experiment: {
    itself: "Its results and report are removed for good.",
    experiments: "These reruns of it stay:",
    rankings: "These rankings were published from it. They stay published, but lose their report:",
  },
};

/** `kind` is "dataset" or "experiment". */
export const deleteButton = (kind, id, name) =>
  actionButton("Delete", async () => {
    const url = path`${kind}s/${id}`;
    const { experiments, rankings } = await get(`${url}/dependents`);
    const consequence = CONSEQUENCES[kind];
    const named = (key, items) =>
      items.length > 0 && [h("p", {}, consequence[key]), foldedList(items, MOST_NAMED)];
    const content = [
      h(
        "p",
        {},
        consequence.itself,
        !experiments.length && !rankings.length && " Nothing depends on it.",
      ),
      named(
        "experiments",
        experiments.map((each) => [experimentLink(each), " ", badge(each.status)]),
      ),
      named("rankings", rankings.map(versionLink)),
    ];
    confirmation(
      `Delete “${name}”?`,
      content,
      `Delete ${kind}`,
      async () => {
        await send("DELETE", url, { undone: "nothing was deleted" });
        location.replace(`#/${kind}s`); // so that Back does not lead to what is gone
      },
      { style: "danger" },
    );
  });

const versionLink = ({ name, version, current }) => [
  link(`${name}, version ${version}`, path`#/rankings/${name}?version=${version}`),
  current && [" ", badge("current", "succeeded")],
];
