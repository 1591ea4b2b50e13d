import { get, path } from "../api.js";
import { columnBrowser } from "../dataset/columns.js";
import { dictionaryForm } from "../dataset/dictionary.js";
import { guessList } from "../dataset/guesses.js";
import { readInWords, reread, rereadForm } from "../dataset/read-options.js";
import { h, replace } from "../dom.js";
import { bytes, datasetName, plural, time } from "../format.js";
import { plainly } from "../messages.js";
import { actionButton } from "../parts/actions.js";
import { deleteButton } from "../parts/deletion.js";
import { card, heading, linkButton, notice } from "../parts/layout.js";
import { can } from "../session.js";
import { formAddress } from "../spec/draft.js";
import { changeInWords } from "../spec/labels.js";
import { changesOf } from "../spec/lines.js";

const FURTHER_GUESSES = ".remedies + details";

export async function datasetPage(_, id) {
  const page = h("div");
  const columnView = {};
  // In place, so that an overrule far down a long table does not send the reader back to the top.
  async function draw() {
    const dataset = await get(path`datasets/${id}`);
    const wasUnfolded = page.querySelector(FURTHER_GUESSES)?.open;
    replace(page, content(dataset, columnView, draw));
    if (wasUnfolded) page.querySelector(FURTHER_GUESSES)?.setAttribute("open", "");
    return page;
  }
  return draw();
}

function content(dataset, columnView, redraw) {
  const { id, size, created_at, profile } = dataset;
  const shape = [plural(profile.rows, "row"), plural(profile.columns.length, "column")];
  return [
    heading(datasetName(dataset), {
      back: ["Datasets", "#/datasets"],
      summary: [...shape, bytes(size), `added ${time(created_at)}`].join(" · "),
      actions: [
        can("experiments:run") && linkButton("New experiment", formAddress(id), "primary"),
        can("datasets:write") && deleteButton("dataset", id, datasetName(dataset)),
      ],
    }),
    profile.warnings.map((warning) => warningNotice(dataset, warning)),
    card(
      "The file",
      h("p", {}, fileInWords(dataset)),
      can("datasets:write") && [rereadForm(dataset), dictionaryForm(dataset, redraw)],
    ),
    card("Guesses to check", guessList(dataset, redraw)),
    card("Columns", columnBrowser(dataset, columnView, redraw)),
  ];
}

/** What was guessed of the file, what was said of it instead, and whether it has a dictionary. */
function fileInWords({ profile, read, dictionary }) {
  const guessed = profile.guesses
    .filter(({ column }) => column === null)
    .map(({ message }) => message);
  const chosen = readInWords(read ?? {});
  const described = Object.keys(dictionary ?? {}).length;
  return [
    ...guessed,
    chosen && `Chosen, not guessed: ${chosen}.`,
    described
      ? `Its dictionary describes ${plural(described, "column")}.`
      : "It has no dictionary.",
  ]
    .filter(Boolean)
    .join(" ");
}

function warningNotice(dataset, warning) {
  const rereadings = can("datasets:write") ? changesOf(warning).filter(({ read }) => read) : [];
  return notice(
    "warn",
    plainly(warning.message),
    rereadings.map((change) => [
      " ",
      actionButton(
        changeInWords(change),
        () => reread(dataset, { ...dataset.read, ...change.read }),
        "small",
      ),
    ]),
  );
}
