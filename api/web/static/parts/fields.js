// Labelled form controls.
import { h, replace, uniqueId } from "../dom.js";

/** `shown` is what is laid out under the label, if that is more than the control itself. */
export function field(label, control, hint, shown = control) {
  control.id = uniqueId();
  const hintId = hint && uniqueId();
  if (hint) control.setAttribute("aria-describedby", hintId);
  return h("div", { class: "field" },
    h("label", { for: control.id }, label),
    hint && h("p", { class: "hint", id: hintId }, hint),
    shown);
}

/** Offer `values`, keeping the present choice if it is among them and else taking `preferred`. */
export function offer(select, values, preferred, textOf = String) {
  const present = select.selectedOptions[0]?.value;
  const wanted = [present, String(preferred)].find((each) => values.map(String).includes(each));
  replace(select, values.map((value) => h("option", { value: String(value) }, textOf(value))));
  if (wanted !== undefined) select.value = wanted;
  return select;
}
