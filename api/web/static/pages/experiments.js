import { path } from "../api.js";
import { h } from "../dom.js";
import { count, experimentName, percent, shortId, time } from "../format.js";
import { badge, card, datasetLink, experimentLink, heading, linkButton } from "../parts/layout.js";
import { isUnfinished } from "../parts/progress.js";
import { liveTable } from "../parts/tables.js";
import { scoreCell } from "../scores.js";
import { can } from "../session.js";

const SECONDS_BETWEEN_LOOKS = { busy: 3, idle: 20 };

export async function experimentsPage({ signal }) {
  const comparison = comparisonChooser();
  const list = await liveTable(
    "experiments",
    columns(comparison),
    "No experiment yet. Start one from a dataset.",
  );
  const staleness = h("p", { class: "notice warn", role: "status" });
  keepFresh(list, staleness, signal);
  return [
    heading("Experiments", {
      summary: "Each one ranks a dataset's variables and tests how few are enough.",
      actions: can("experiments:run") && linkButton("Choose a dataset", "#/datasets"),
    }),
    staleness,
    card(null, list.element),
    comparison.bar,
  ];
}

const columns = (comparison) => ({
  Experiment: (experiment) =>
    h(
      "div",
      { class: "choosable" },
      comparison.checkbox(experiment),
      h(
        "div",
        {},
        experimentLink(experiment),
        h(
          "div",
          { class: "hint" },
          `${time(experiment.created_at)} by ${experiment.created_by_name}`,
          experiment.rerun_of && h("div", {}, `Rerun of #${shortId(experiment.rerun_of)}`),
        ),
      ),
    ),
  Dataset: (experiment) => [
    datasetLink(experiment),
    h("div", { class: "hint" }, `Outcome: ${experiment.target}`),
  ],
  Features: ({ summary }) => summary && size(summary),
  Score: ({ summary }) => summary && scoreCell(summary),
  Verdict: ({ summary, status, progress }) =>
    summary?.verdict ??
    badge(status === "running" ? `running, ${percent(progress.fraction)}` : status, status),
});

function size({ k, inputs_required }) {
  if (k === null) return "none";
  return [
    count(k),
    inputs_required > k && h("div", { class: "hint" }, `${count(inputs_required)} to collect`),
  ];
}

/** A checkbox for each finished experiment, and a bar that opens the two that are ticked. */
function comparisonChooser() {
  const ticked = new Map();
  const advice = h("span", { role: "status" });
  const open = linkButton("Compare", "#/experiments", "primary");
  const bar = h("div", { class: "actions bar", hidden: true }, advice, open);

  function toggle(experiment, isTicked) {
    isTicked ? ticked.set(experiment.id, experiment.created_at) : ticked.delete(experiment.id);
    const [older, newer] = [...ticked.keys()].sort((a, b) =>
      ticked.get(a).localeCompare(ticked.get(b)),
    );
    bar.hidden = ticked.size === 0;
    open.hidden = ticked.size !== 2;
    open.href = path`#/experiments/${older}/beside/${newer}`;
    advice.textContent =
      ["", "Tick another experiment to compare it with.", "Two experiments are ticked."][
        ticked.size
      ] ?? "Only two can be compared at a time.";
  }

  const checkbox = (experiment) =>
    can("reports:read") &&
    h("input", {
      type: "checkbox",
      "aria-label": `Compare ${experimentName(experiment)} #${shortId(experiment.id)}`,
      title: "Tick two experiments to compare them",
      disabled: !experiment.summary,
      checked: ticked.has(experiment.id),
      onchange: ({ target }) => toggle(experiment, target.checked),
    });
  return { checkbox, bar };
}

/** Look again now and then, but not from a hidden tab: each look enters the audit trail. */
function keepFresh(list, staleness, signal) {
  let timer;

  function schedule() {
    clearTimeout(timer);
    const pace = list.items().some(isUnfinished) ? "busy" : "idle";
    if (!signal.aborted) timer = setTimeout(look, 1000 * SECONDS_BETWEEN_LOOKS[pace]);
  }

  async function look() {
    if (document.hidden || signal.aborted) return;
    try {
      await list.refresh(signal);
      staleness.textContent = "";
    } catch {
      staleness.textContent = "The service is not answering, so this list may be out of date.";
    }
    schedule();
  }

  document.addEventListener("visibilitychange", look, { signal });
  schedule();
}
