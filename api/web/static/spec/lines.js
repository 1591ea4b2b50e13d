// Parts of a spec, as objects and as the lines that the service and the report write them in:
// `trusted: [age, "heart rate"]`. A change is such a part, to be merged into a whole spec.
const SCALAR = /"(?:\\.|[^"\\])*"|[^\s"[\]{},:](?:[^[\]{},:\n]*[^\s[\]{},:])?/g;
const JSON_AS_IT_IS = /^(".*"|true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

const isSection = (value) => value?.constructor === Object;

/** Lines of YAML's flow style, or JSON, as one change. Throws a SyntaxError. */
export function parseLines(text) {
  const statements = text.split(/\n(?=[a-z_]+ *:)/).map((statement) => statement.trim());
  return statements.filter(Boolean).map(parseStatement).reduce(merged, {});
}

function parseStatement(statement) {
  const json = statement.replace(SCALAR, (word) =>
    JSON_AS_IT_IS.test(word) ? word : JSON.stringify(word.replace(/^'(.*)'$/, "$1")),
  );
  return JSON.parse(json.startsWith("{") ? json : `{${json}}`);
}

/** The change that `text` spells out, or null if it is anything else, such as a pattern with "...". */
export function changeIn(text) {
  try {
    return /^[a-z_]+: /.test(text) && !text.includes("...") ? parseLines(text) : null;
  } catch {
    return null;
  }
}

/** The changes that a warning or an error offers: its `remedy`, and lines between backticks. */
export function changesOf({ message, remedy }) {
  const lines = [...message.matchAll(/`([^`]+)`/g)].map(([, line]) => line);
  return [...new Set(remedy ? [remedy, ...lines] : lines)].flatMap((line) => changeIn(line) ?? []);
}

export const toLines = (spec) =>
  Object.entries(spec).map(([field, value]) => `${field}: ${spaced(value)}`);

const spaced = (value) =>
  JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ", ");

/** Sections are merged and lists are joined. Otherwise `change` wins. */
export function merged(base, change) {
  if (Array.isArray(base) && Array.isArray(change)) return [...new Set([...base, ...change])];
  if (!isSection(base) || !isSection(change)) return change;
  const changed = Object.entries(change).map(([key, value]) => [key, merged(base[key], value)]);
  return { ...base, ...Object.fromEntries(changed) };
}

/** Each value that is not a section, after its path: [["validation", "folds"], 5]. */
export const leavesOf = (spec, above = []) =>
  Object.entries(spec).flatMap(([key, value]) =>
    isSection(value) ? leavesOf(value, [...above, key]) : [[[...above, key], value]],
  );

/** The change that sets `value` at `path`. */
export const changeAt = (path, value) =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value);
