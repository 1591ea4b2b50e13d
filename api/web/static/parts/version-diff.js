// Two versions of a ranking side by side, and what would change for the systems that fetch it.
import { h } from "../dom.js";
import { facts, names, notice } from "./layout.js";
import { listFacts, listOfVersion, sideBySide } from "./lists.js";

/** `diff` is the service's, from the version `before` to `after`. `titles` name the two. */
export function versionDiff(diff, before, after, titles) {
  const { added, removed, moved, redefined, unlike } = diff;
  const [old, next] = [before, after].map(listOfVersion);
  const chips = (features) => features.length > 0 && names(features);
  const changes = {
    "Newly needed": chips(added),
    "No longer needed": chips(removed),
    "Ranked differently": chips(moved.map((row) => `${row.feature}: ${row.before} → ${row.after}`)),
    "Other unit or coding": chips(redefined),
  };
  return [
    unlike.length > 0 &&
      notice(
        "warn",
        h("strong", {}, "Their scores are not like for like."),
        h(
          "ul",
          { class: "bullets" },
          unlike.map((cause) => h("li", {}, cause)),
        ),
      ),
    Object.values(changes).some(Boolean)
      ? facts(changes)
      : h("p", {}, "They hold the same features in the same order."),
    sideBySide(titles, [listFacts(old, next), listFacts(next, old)]),
  ];
}
