// Labelled form controls.
import { h, uniqueId } from "../dom.js";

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
