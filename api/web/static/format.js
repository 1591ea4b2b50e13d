// Numbers, times and names as the pages print them.
const DASH = "–";
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const EXACT_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const LIST = new Intl.ListFormat("en-GB");

export const count = (number) => number.toLocaleString("en");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => (share === null ? DASH : `${Math.round(100 * share)}%`);

export const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());

export const time = (iso) => TIME.format(new Date(iso));

export const exactTime = (iso) => EXACT_TIME.format(new Date(iso));

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 3);
  return `${(size / 1000 ** power).toFixed(power && 1)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export function estimate({ mean, low, high }) {
  if (mean === null) return DASH;
  return mean.toFixed(3) + (low === null ? "" : ` (${low.toFixed(3)} to ${high.toFixed(3)})`);
}

export function method({ selector, reference, classifier }) {
  return `${selector ?? `the list “${reference}”`} with ${classifier}`;
}

/** "a, b and c", cut short after `most`. */
export function listed(items, most = 5) {
  const shown =
    items.length > most ? [...items.slice(0, most), `${count(items.length - most)} more`] : items;
  return LIST.format(shown.map(String));
}

/** Enough of an id to tell a rerun from its original. */
export const shortId = (id) => id.slice(0, 8);

export const experimentName = ({ name, target }) => name ?? `Predicting ${target}`;

export const datasetName = ({ id, name, source }) => name ?? source ?? `Dataset ${shortId(id)}`;

export const datasetTitle = (dataset) =>
  `${datasetName(dataset)} (added ${time(dataset.created_at)})`;
