// Numbers, times and names as the pages print them.
const DASH = "–";
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const count = (number) => number.toLocaleString("en");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => (share === null ? DASH : `${Math.round(100 * share)}%`);

export const time = (iso) => TIME.format(new Date(iso));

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

export const experimentTitle = ({ name, target }) => name ?? `Predicting ${target}`;
