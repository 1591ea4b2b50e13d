// Labelled form controls. Each takes (label, answers, key, options), starts from answers[key] and
// writes every edit back. Options are a `hint` and the control's attributes.
import { h, uniqueId } from "../dom.js";

/** `shown` is what is laid out under the label, if that is more than the control itself. */
export function field(label, control, hint, shown = control) {
  control.id = uniqueId();
  const hintId = hint && uniqueId();
  if (hint) control.setAttribute("aria-describedby", hintId);
  return h(
    "div",
    { class: "field" },
    h("label", { for: control.id }, label),
    hint && h("p", { class: "hint", id: hintId }, hint),
    shown,
  );
}

export const fieldRow = (...fields) => h("div", { class: "field-row" }, fields);

export const fieldGroup = (legend, hint, ...content) =>
  h(
    "fieldset",
    { class: "field" },
    legend && h("legend", {}, legend),
    hint && h("p", { class: "hint" }, hint),
    content,
  );

/** A kind of typed field. `read` makes an answer of the text, and `write` does the reverse. */
const typed =
  (read, write, fixed) =>
  (label, answers, key, options = {}) => {
    const { hint, tag = "input", columns, optional, ...attributes } = options;
    const control = h(tag, { ...fixed, ...attributes });
    control.value = write(answers[key] ?? "");
    control.addEventListener("input", () => {
      answers[key] = control.value.trim() ? read(control.value.trim()) : undefined;
    });
    return field(label, control, hint);
  };

export const textField = typed(String, String);

export const NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}";

/** A name that goes into addresses, as a ranking's or a project's does. */
export const nameField = (label, answers, key, { hint = "", ...attributes } = {}) =>
  textField(label, answers, key, {
    hint: `Letters, digits, dots, dashes and underscores. ${hint}`,
    title: "No spaces: for example, icu-first-day.",
    pattern: NAME_PATTERN,
    required: true,
    autocomplete: "off",
    ...attributes,
  });

export const numberField = typed(Number, String, { type: "number", step: "any" });

/** A number if it is written as one, and otherwise text, such as a date. */
export const valueField = typed(
  (text) => (Number.isFinite(Number(text)) ? Number(text) : text),
  String,
);

/** Values between commas. One that holds a comma goes in double quotes. */
export const listField = typed(
  (text) =>
    [...text.matchAll(/"([^"]*)"|[^,\s][^,]*/g)].map(([bare, quoted]) => quoted ?? bare.trim()),
  (values) =>
    [values]
      .flat()
      .map((value) => (`${value}`.includes(",") ? `"${value}"` : value))
      .join(", "),
);

/** `choices` are [value, text] pairs. An answer that is not among them is offered too, never lost. */
export function choiceField(label, answers, key, { hint, choices, onchange }) {
  const given = answers[key];
  const offered =
    given === undefined || choices.some(([value]) => value === given)
      ? choices
      : [...choices, [given, String(given)]];
  const select = h(
    "select",
    {},
    offered.map(([value, text]) => h("option", { selected: value === given }, text)),
  );
  const read = () => (answers[key] = offered[select.selectedIndex][0]);
  select.addEventListener("change", () => {
    read();
    onchange?.();
  });
  read();
  return field(label, select, hint);
}

/** A checkbox that puts `value` into the list answers[key], or takes it out. */
export function checkField(label, answers, key, value, attributes) {
  const onchange = ({ target }) => {
    answers[key] = (answers[key] ?? [])
      .filter((each) => each !== value)
      .concat(target.checked ? [value] : []);
  };
  return h(
    "label",
    { class: "check" },
    h("input", {
      type: "checkbox",
      checked: answers[key]?.includes(value),
      onchange,
      ...attributes,
    }),
    h("span", {}, label),
  );
}

/** Tell the form of an edit that no control reported, such as removing a chip. */
export const reportChange = (element) =>
  element.dispatchEvent(new Event("change", { bubbles: true }));
