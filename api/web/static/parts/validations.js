// A ranking's validations: a plot over time, their verdicts, and a form to start another.
import { get, getAll, path, post, send } from "../api.js";
import { h, replace } from "../dom.js";
import { count, datasetTitle, time } from "../format.js";
import { metricName } from "../scores.js";
import { can } from "../session.js";
import { actionButton, actionForm, confirmation, download } from "./actions.js";
import { choiceField, textField } from "./fields.js";
import { badge, card } from "./layout.js";
import { table } from "./tables.js";
import { timePlot } from "./time-plot.js";

const VERDICTS = {
  check_data: ["check the data", "bad"],
  worse: ["worse", "bad"],
  miscalibrated: ["needs recalibrating", "warn"],
  inconclusive: ["too few patients", "plain"],
  holds: ["holds", "succeeded"],
  drifted: ["drifted", "warn"],
  no_drift: ["no drift", "succeeded"],
};
/** Each measure of calibration that is plotted, with its ideal. */
const CALIBRATION = {
  calibration_intercept: ["Calibration intercept", 0],
  observed_expected: ["Observed over expected", 1],
  calibration_slope: ["Calibration slope", 1],
};

/** `shown` is the version on the page, and `mayPublish` whether the caller may replace it. */
export async function validationsCard(state, shown, mayPublish, { signal, reload }) {
  const url = path`rankings/${state.name}/validations`;
  const list = h("div");

  async function refresh() {
    const jobs = await getAll(url);
    const current = mayPublish && !state.withdrawn && state.version;
    replace(
      list,
      jobs.length
        ? [plots(jobs, shown), table(columns(current, reload), jobs)]
        : h("p", { class: "empty" }, "It has not been checked on new data yet."),
    );
    const waiting = jobs.find(({ status }) => ["queued", "running"].includes(status));
    // A failure leaves the list as it is; leaving the page aborts the wait.
    if (waiting)
      get(path`validations/${waiting.id}` + "?wait=30", { signal }).then(refresh, () => {});
  }

  const [form] = await Promise.all([
    can("experiments:run") && shown.model?.available && startForm(url, shown, refresh),
    refresh(),
  ]);
  return card("Validations", list, form);
}

function plots(jobs, { evidence }) {
  const measured = jobs.filter(({ results }) => results?.metrics);
  const primary = evidence.primary_metric;
  const plot = (name, title, guide, guideTitle) => {
    const points = measured
      .map(({ created_at, version, results }) => ({
        ...results.metrics[name],
        at: new Date(created_at),
        label: `Version ${version}, ${time(created_at)}`,
      }))
      .filter(({ mean }) => typeof mean === "number");
    return points.length > 0 && timePlot(title, points, guide, guideTitle);
  };
  return h(
    "div",
    { class: "plots" },
    plot(primary, metricName(primary), evidence.metrics[primary].mean, "published"),
    Object.entries(CALIBRATION).map(([name, [title, ideal]]) => plot(name, title, ideal, "ideal")),
  );
}

const columns = (current, reload) => ({
  When: ({ created_at, version }) => [
    time(created_at),
    h("div", { class: "hint" }, `Version ${version}`),
  ],
  Data: ({ dataset, dataset_name, results }) => [
    dataset_name ?? (dataset.includes(":") ? dataset : "unnamed or deleted"),
    results && h("div", { class: "hint" }, `${count(results.rows)} rows`),
  ],
  Verdict: ({ status, error, results }) => [
    results ? badge(...VERDICTS[results.verdict.code]) : badge(status),
    h("div", { class: "hint" }, results?.verdict.message ?? error?.message),
  ],
  Actions: (job) =>
    job.results &&
    h(
      "div",
      { class: "actions" },
      actionButton("Report", () => saveReport(job), "small"),
      job.results.recalibration &&
        job.version === current &&
        h(
          "button",
          { class: "small unbroken", onclick: () => publish(job, reload) },
          "Publish recalibrated",
        ),
    ),
});

async function saveReport({ id, ranking }) {
  const reply = await send("GET", path`validations/${id}/report`);
  download(await reply.blob(), `${ranking}-validation-${id.slice(0, 8)}.html`);
}

function publish({ id, version, results }, reload) {
  const answers = {};
  confirmation(
    "Publish the recalibrated model?",
    [
      h(
        "p",
        {},
        `It replaces version ${version} for every reader. It ranks patients as before, with risks matched to these ${count(results.rows)} rows.`,
      ),
      textField("Reason", answers, "reason", { required: true }),
    ],
    "Publish",
    async () => {
      await post(path`validations/${id}/publication`, { json: answers });
      reload();
    },
  );
}

async function startForm(url, { version, features, always_include }, refresh) {
  const datasets = await getAll("datasets");
  const answers = { version, events: {} };
  const tables = new Set(
    [...features, ...always_include].flatMap(({ definition }) => definition?.table ?? []),
  );
  const choices = datasets.map((dataset) => [dataset.id, datasetTitle(dataset)]);
  const hint = "It needs the model's columns. Without the outcome, only drift is measured.";
  const start = async () => {
    await post(url, { json: answers });
    await refresh();
  };
  return (
    choices.length > 0 &&
    h(
      "details",
      {},
      h("summary", {}, `Check version ${version} on new data`),
      actionForm(
        [
          choiceField("Dataset", answers, "dataset", { hint, choices }),
          [...tables].map((name) =>
            choiceField(`Events: ${name}`, answers.events, name, { choices }),
          ),
        ],
        "Validate",
        start,
      ),
    )
  );
}
