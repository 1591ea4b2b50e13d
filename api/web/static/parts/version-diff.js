// What would change for downstream systems if another version were served.
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { estimate, method } from "../format.js";
import { card, facts, names } from "./layout.js";
import { table } from "./tables.js";

export async function versionDiff(name, version, currentVersion) {
  const diff = await get(path`rankings/${name}/diff?from=${currentVersion}&to=${version}`);
  const { before, after, added, removed, moved, redefined } = diff;
  const listed = (features) => features.length > 0 && names(features);
  const changes = {
    [`Only in version ${version}`]: listed(added),
    [`Only in version ${currentVersion}`]: listed(removed),
    "Ranked differently": listed(moved.map((row) => `${row.feature}: ${row.before} → ${row.after}`)),
    "Other unit or coding": listed(redefined),
  };
  return card(`Version ${version} against the current one`,
    table({
      Version: (side) => h("strong", {}, `Version ${side.version}`),
      Outcome: ({ target }) => target,
      Method: method,
      Features: ({ k }) => k,
      AUC: ({ roc_auc }) => estimate(roc_auc),
    }, [after, before]),
    before.dataset_sha256 !== after.dataset_sha256 &&
      h("p", { class: "notice warn" }, "They come from different data, so their AUCs are not like for like."),
    Object.values(changes).some(Boolean)
      ? facts(changes)
      : h("p", {}, "They hold the same features in the same order."));
}
