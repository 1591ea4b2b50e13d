import { get, path, send } from "../api.js";
import { h } from "../dom.js";
import { count, estimate, method, percent, time } from "../format.js";
import { confirmation } from "../parts/actions.js";
import { field } from "../parts/fields.js";
import { badge, card, facts, heading, link, names } from "../parts/layout.js";
import { pagedTable, table } from "../parts/tables.js";
import { versionDiff } from "../parts/version-diff.js";
import { can } from "../session.js";

/** The current version, or with `?version=` another one beside it. */
export async function rankingPage({ query, reload }, name) {
  const reply = await send("GET", path`rankings/${name}`);
  const current = await reply.json();
  const version = Number(query.get("version") ?? current.version);
  const isCurrent = version === current.version;
  const shown = isCurrent ? current : await get(path`rankings/${name}/versions/${version}`);
  const onclick = () => askToServe(shown, current, reply.headers.get("ETag"), reload);
  return [
    heading(name, {
      back: ["Rankings", "#/rankings"],
      summary: isCurrent
        ? `Version ${version} is the current one.`
        : `Showing version ${version}. The current one is version ${current.version}.`,
      actions: !isCurrent && can("rankings:publish") &&
        h("button", { class: "primary", onclick }, switchText(shown, current)),
    }),
    !isCurrent && (await versionDiff(name, version, current.version)),
    card(`Version ${version}`, summary(shown)),
    card("Features", featureTable(shown)),
    card("Versions", await pagedTable(path`rankings/${name}/versions`, versionColumns(name))),
  ];
}

const switchText = ({ version }, current) =>
  `Roll ${version < current.version ? "back" : "forward"} to version ${version}`;

/** `etag` makes the change fail if someone else has changed the ranking since it was shown. */
function askToServe(shown, current, etag, reload) {
  const { name, version } = shown;
  const reason = h("input", { required: true, maxlength: 2000 });
  const content = [
    h("p", {}, `Systems that fetch ${name} get version ${version} at once. No version is lost.`),
    field("Reason", reason),
  ];
  confirmation(`${switchText(shown, current)}?`, content, "Make it current", async () => {
    const json = { version, reason: reason.value };
    await send("PUT", path`rankings/${name}`, { json, headers: { "If-Match": etag } });
    await reload();
  });
}

function summary(ranking) {
  const { target, positive, always_include, evidence, provenance } = ranking;
  const experiment = path`#/experiments/${provenance.experiment}`;
  return facts({
    Outcome: positive === null ? target : `${target} = ${positive}`,
    Method: method(ranking),
    "AUC (95% interval)": estimate(evidence.metrics.roc_auc),
    "AUC on external data": evidence.external && estimate(evidence.external.roc_auc),
    "Always included": always_include.length > 0 && names(always_include.map((row) => row.feature)),
    "Acknowledged leaks": evidence.acknowledged.length > 0 && names(evidence.acknowledged),
    Published: `${time(provenance.published_at)} by ${provenance.published_by}`,
    Reason: provenance.reason,
    Experiment: can("reports:read") && link("Open its report", experiment),
  });
}

function featureTable({ features, selector, evidence }) {
  const any = (has) => features.some(has);
  return table({
    Feature: ({ rank, feature, label }) => [
      h("span", { class: "rank" }, rank),
      h("strong", {}, feature),
      label && h("span", { class: "muted" }, ` ${label}`),
    ],
    ...(selector && {
      [`In the top ${evidence.frequency_k}`]: (row) => `${percent(row.selection_frequency)} of folds`,
    }),
    ...(any(({ unit }) => unit) && { Unit: ({ unit }) => unit }),
    ...(any(({ codings }) => codings.length) && {
      Codes: ({ codings }) => codings.map(({ system, code }) => h("div", {}, `${code} (${system})`)),
    }),
  }, features);
}

function versionColumns(name) {
  return {
    Version: ({ version, current }) => [
      link(`Version ${version}`, path`#/rankings/${name}?version=${version}`),
      current && [" ", badge("current", "succeeded")],
    ],
    Method: method,
    Features: ({ k }) => count(k),
    Published: ({ published_at, published_by }) => `${time(published_at)} by ${published_by}`,
    Reason: ({ reason }) => reason,
  };
}
