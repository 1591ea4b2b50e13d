import { get, getIfThere, path, send } from "../api.js";
import { h } from "../dom.js";
import { count, listed, method, percent, time } from "../format.js";
import { actionButton, download } from "../parts/actions.js";
import { badge, card, facts, heading, link, linkButton, names, notice } from "../parts/layout.js";
import { listFacts, listOfVersion, outcomeInWords } from "../parts/lists.js";
import { changeButtons } from "../parts/ranking-changes.js";
import { pagedTable, table } from "../parts/tables.js";
import { validationsCard } from "../parts/validations.js";
import { versionDiff } from "../parts/version-diff.js";
import { scoreCell } from "../scores.js";
import { caller, can } from "../session.js";

const MOVES = {
  publish: ({ version }) => `Published version ${version}`,
  rollback: ({ previous, version }) => `Rolled back from version ${previous} to ${version}`,
  roll_forward: ({ previous, version }) => `Rolled forward from version ${previous} to ${version}`,
  withdraw: () => "Withdrawn",
  restore: ({ version }) => `Restored version ${version}`,
  set_readers: ({ readers }) => `Readers set to: ${readersInWords(readers)}`,
};
const HISTORY_COLUMNS = {
  Change: (move) => MOVES[move.action](move),
  When: ({ moved_at, moved_by }) => `${time(moved_at)} by ${moved_by}`,
  Reason: ({ reason }) => reason,
};

/** The current version, or with `?version=` another one beside it. */
export async function rankingPage({ query, reload, signal }, name) {
  const url = path`rankings/${name}`;
  const state = await get(`${url}/state`);
  const version = Number(query.get("version") ?? state.version);
  const isCurrent = version === state.version;
  const isOwn = state.project === caller().project;
  const [shown, moves, versions, history] = await Promise.all([
    get(`${url}/versions/${version}`),
    get(`${url}/history`),
    pagedTable(`${url}/versions`, versionColumns(state)),
    pagedTable(`${url}/history`, HISTORY_COLUMNS),
  ]);
  const mayPublish = isOwn && can("rankings:publish");
  const mayScore = shown.model?.available && !state.withdrawn && can("predictions:run");
  const [comparison, report, validations] = await Promise.all([
    !isCurrent && againstCurrent(url, shown, state),
    isOwn && can("reports:read") && reportLink(shown.provenance.experiment),
    (can("reports:read") || can("experiments:run")) &&
      validationsCard(state, shown, mayPublish, { signal, reload }),
  ]);
  return [
    heading(name, {
      back: ["Rankings", "#/rankings"],
      summary: [
        standing(state, version),
        ` Project: ${state.project}. Readers: ${readersInWords(state.readers)}.`,
      ],
      actions: [
        mayScore &&
          linkButton("Calculator", path`#/rankings/${name}/calculator?version=${version}`),
        mayPublish && changeButtons(state, version, reload),
      ],
    }),
    lastMoveNotice(moves.items),
    comparison,
    card(
      `Version ${version}`,
      facts({
        ...(isCurrent && listFacts(listOfVersion(shown))), // or else the comparison has them
        "To collect": null, // the next card has them
        Model: modelFact(url, shown),
        ...origin(shown),
        Experiment: report,
      }),
    ),
    card("Features", featureTable(shown)),
    validations,
    card("Versions", versions),
    card("History", history),
  ];
}

function standing({ version: current, withdrawn }, version) {
  if (withdrawn) return `Showing version ${version}. No version is served.`;
  if (version === current) return `Version ${version} is the current one.`;
  return `Showing version ${version}. The current one is version ${current}.`;
}

const readersInWords = (readers) =>
  readers.includes("*")
    ? "every project"
    : readers.length
      ? `also ${listed(readers)}`
      : "its own project only";

/** Why the ranking does not simply serve what was last published, if it does not. */
function lastMoveNotice(moves) {
  const move = moves.find(({ action }) => action !== "set_readers");
  return (
    move &&
    move.action !== "publish" &&
    notice(
      move.action === "withdraw" ? "bad" : "info",
      h("strong", {}, MOVES[move.action](move)),
      ` by ${move.moved_by} on ${time(move.moved_at)}: “${move.reason}”`,
    )
  );
}

async function againstCurrent(url, shown, state) {
  const [diff, current] = await Promise.all([
    get(`${url}/diff?from=${state.version}&to=${shown.version}`),
    get(`${url}/versions/${state.version}`),
  ]);
  const titles = [
    `Version ${state.version} (${state.withdrawn ? "served last" : "current"})`,
    `Version ${shown.version}`,
  ];
  return card(`If version ${shown.version} were served`, versionDiff(diff, current, shown, titles));
}

const reportLink = async (id) =>
  (await getIfThere(path`experiments/${id}`))
    ? link("Open its report", path`#/experiments/${id}`)
    : "It has been deleted";

function modelFact(url, { name, version, model, evidence: { recalibrated_on } }) {
  if (!model?.available) return `None. ${model?.reason ?? "featpick 0.1.0 saved no models."}`;
  const save = async () => {
    const reply = await send("GET", `${url}/model?version=${version}`);
    download(await reply.blob(), `${name}-${version}-model.json`);
  };
  return [
    recalibrated_on &&
      `Version ${recalibrated_on.version}, recalibrated on ${count(recalibrated_on.rows)} new rows, which its score is from. `,
    actionButton("Download model.json", save, "small"),
  ];
}

const origin = ({ evidence: { acknowledged }, provenance }) => ({
  "Acknowledged leaks": acknowledged.length > 0 && names(acknowledged),
  Published: `${time(provenance.published_at)} by ${provenance.published_by}`,
  Reason: provenance.reason,
});

function featureTable({ always_include, features: ranked, selector, evidence }) {
  const features = [...ranked, ...always_include];
  const any = (has) => features.some(has);
  return table(
    {
      Feature: ({ rank, feature, label }) => [
        h("span", { class: "rank" }, rank ?? "+"),
        h("strong", {}, feature),
        label && h("span", { class: "muted" }, ` ${label}`),
        !rank && [" ", badge("always included", "plain")],
      ],
      ...(selector && {
        [`In the top ${evidence.frequency_k}`]: (row) =>
          row.rank && `${percent(row.selection_frequency)} of folds`,
      }),
      ...(any(({ definition }) => definition) && {
        Definition: ({ definition, aggregation, window }) =>
          definition &&
          `${aggregation.replace("_", " ")} of ${definition.item} in ${definition.table}, over ${window}`,
      }),
      ...(any(({ unit }) => unit) && { Unit: ({ unit }) => unit }),
      ...(any(({ codings }) => codings.length) && {
        Codes: ({ codings }) =>
          codings.map(({ system, code }) => h("div", {}, `${code} (${system})`)),
      }),
    },
    features,
  );
}

const versionColumns = ({ name, withdrawn }) => ({
  Version: ({ version, current }) => [
    link(`Version ${version}`, path`#/rankings/${name}?version=${version}`),
    current && !withdrawn && [" ", badge("current", "succeeded")],
  ],
  Outcome: outcomeInWords,
  Features: (listing) => [count(listing.k), h("div", { class: "hint" }, method(listing))],
  Score: scoreCell,
  Published: ({ published_at, published_by }) => `${time(published_at)} by ${published_by}`,
});
