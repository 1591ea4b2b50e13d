// The service writes its messages for programmers and spec files. These reword them for the pages.
import { capitalised } from "./format.js";
import { changeInWords, labelOf } from "./spec/labels.js";
import { changeIn } from "./spec/lines.js";

const REFUSED_KEYS = {
  key_revoked: "Your key was revoked",
  key_expired: "Your key has expired",
  token_expired: "Your token has expired",
};
const NOT_ALLOWED = "Your key does not allow this. Ask your administrator for one that does.";
const STALE = "Someone has changed this ranking since the page showed it";
const FIELD_AT_START = /^(spec|body|query|path|read)(?:\.(.+?))?: /;

/** `undone` says what did not happen, such as "nothing was published". */
export function refusalInWords(status, problem, undone) {
  const because = (cause) => (undone ? `${cause}; ${undone}.` : `${cause}.`);
  if (status === 401)
    return because(REFUSED_KEYS[problem?.code] ?? "The service does not know this key");
  if (status === 412) return `${because(STALE)} Look at it again before you decide.`;
  if (status === 403 && !problem?.code) return NOT_ALLOWED;
  if (!problem?.detail) return `The service answered with status ${status}. Try again shortly.`;
  const reference = status === 500 ? ` Give your administrator this id: ${problem.request_id}` : "";
  return plainly(problem.detail) + reference;
}

/** The path of the spec's field that a message starts with, if it starts with one. */
export const fieldAtFault = (message) => FIELD_AT_START.exec(message)?.[2];

/** `message` with fields called by their labels on the form, and spec lines by their buttons. */
export function plainly(message) {
  const text = message
    .replace(FIELD_AT_START, (_, __, path) =>
      path ? `${labelOf(path) ?? path.replaceAll("_", " ")}: ` : "",
    )
    .replace(/(add )?`([^`]+)`( to the spec)?/gi, (whole, add, code) => {
      const change = changeIn(code);
      if (!change)
        return labelOf(code)
          ? whole.replace(`\`${code}\``, `“${labelOf(code)}”`)
          : whole.replaceAll("`", "");
      return `${add ? (add[0] === "A" ? "Choose " : "choose ") : ""}“${changeInWords(change)}”`;
    })
    .replace(/\b(Input|String|List) should\b/, "it should");
  return /^[a-z]+:? /.test(text) ? capitalised(text) : text;
}
