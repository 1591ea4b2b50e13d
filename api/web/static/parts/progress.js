// An experiment's progress, followed until it ends or the page is left.
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, percent } from "../format.js";

const RETRY_MILLISECONDS = 3000;

const STAGES = { copying: "Copying the events", summarising: "Summarising the events" };

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

export function liveProgress(experiment, { signal, reload }) {
  const stage = h("h2", { "aria-live": "polite" });
  const bar = h("progress", { "aria-label": "Progress" });
  const detail = h("p", { class: "hint" });

  function show({ status, progress: { done, total, fraction, stage: doing } }) {
    const reading = STAGES[doing] ?? "Reading the data";
    const text = status === "queued" ? "Waiting for a worker" : total ? "Running" : reading;
    if (stage.textContent !== text) stage.textContent = text;
    if (total) bar.value = fraction;
    detail.textContent = total
      ? `${percent(fraction)}: ${count(done)} of ${count(total)} steps`
      : "";
  }

  async function follow() {
    while (!signal.aborted) {
      try {
        const latest = await get(path`experiments/${experiment.id}?wait=1`, { signal });
        if (!isUnfinished(latest)) return reload();
        show(latest);
      } catch (error) {
        if (signal.aborted) return;
        if (error.status === 404) return reload();
        detail.textContent = "The service is not answering. Trying again…";
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  }

  show(experiment);
  follow();
  return [stage, bar, detail];
}
