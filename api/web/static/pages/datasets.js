import { path, upload, withQuery } from "../api.js";
import { readFields, readInWords } from "../dataset/read-options.js";
import { h } from "../dom.js";
import { bytes, count, datasetName, percent, time } from "../format.js";
import { actionForm } from "../parts/actions.js";
import { field } from "../parts/fields.js";
import { card, heading, link } from "../parts/layout.js";
import { pagedTable } from "../parts/tables.js";
import { can } from "../session.js";

const COLUMNS = {
  Name: (dataset) => [
    link(datasetName(dataset), path`#/datasets/${dataset.id}`),
    h("div", { class: "hint" }, readInWords(dataset.read ?? {})),
  ],
  Rows: ({ rows }) => count(rows),
  Columns: ({ columns }) => count(columns),
  Size: ({ size }) => bytes(size),
  Added: ({ created_at }) => time(created_at),
};

export async function datasetsPage({ signal }) {
  return [
    heading("Datasets", {
      summary: "A table with one row per patient or stay, as you exported it.",
    }),
    can("datasets:write") && card("Upload a table", uploadForm(signal)),
    card("Stored datasets", await pagedTable("datasets", COLUMNS, "No dataset yet.")),
  ];
}

function uploadForm(signal) {
  const input = h("input", { type: "file", required: true });
  const read = {};
  const bar = h("progress", { "aria-label": "Upload" });
  const stage = h("p", { class: "hint", role: "status" });
  const progress = h("div", { hidden: true }, bar, stage);
  const showProgress = (share) => {
    progress.hidden = false;
    share < 1 ? (bar.value = share) : bar.removeAttribute("value");
    stage.textContent = share < 1 ? `Uploading: ${percent(share)}` : "Reading the columns…";
  };
  const submit = async () => {
    const [file] = input.files;
    try {
      const { id } = await upload(
        withQuery("datasets", { name: file.name, ...read }),
        file,
        showProgress,
      );
      if (!signal.aborted) location.hash = path`#/datasets/${id}`;
    } catch (error) {
      if (error.problem?.detail?.includes("`read")) options.open = true;
      throw error;
    } finally {
      progress.hidden = true;
    }
  };
  const formats = "CSV or TSV (compressed or not), Excel, Parquet, SAS, SPSS or Stata.";
  const options = h("details", {}, h("summary", {}, "How to read it (optional)"), readFields(read));
  return actionForm([field("File", input, formats), options, progress], "Upload", submit);
}
