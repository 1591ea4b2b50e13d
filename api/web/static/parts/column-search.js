// A search box over thousands of columns, after the ARIA combobox pattern.
import { h, replace, uniqueId } from "../dom.js";
import { count } from "../format.js";

const MOST_SHOWN = 50;

/** The columns whose names hold every word of `text`, those that start with it first. */
export function search(columns, text) {
  const sought = text.trim().toLowerCase();
  const words = sought.split(/\s+/);
  const closeness = (name) => (name === sought) + name.startsWith(sought);
  return columns
    .filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)))
    .sort((a, b) => closeness(b.name.toLowerCase()) - closeness(a.name.toLowerCase()));
}

/** `offered()` gives the columns to search. Enter with no option marked calls `onEnter`. */
export function columnSearch(offered, onPick, onEnter) {
  const list = h("ul", { role: "listbox", id: uniqueId(), "aria-label": "Columns", tabindex: -1 });
  const footer = h("p", { class: "hint" });
  // A press in the list must not take the focus, or the list would close before the click.
  const onmousedown = (event) => event.preventDefault();
  const popup = h("div", { class: "popup", hidden: true, onmousedown }, list, footer);
  const input = h("input", {
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    placeholder: "Type to search the columns",
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    "aria-controls": list.id,
    onclick: open,
    oninput: open,
    onblur: close,
    onkeydown,
  });
  let marked = -1;

  function open() {
    const found = search(offered(), input.value);
    replace(list, found.slice(0, MOST_SHOWN).map(option));
    const unseen = found.length - list.children.length;
    footer.textContent = unseen ? `${count(unseen)} more. Type to narrow the list.` : "";
    if (!found.length) {
      const isList = onEnter && /[,;]/.test(input.value);
      footer.textContent = isList ? "Press Enter to add these names." : "No column matches.";
    }
    setOpen(true, input.value.trim() ? 0 : -1);
  }

  function close() {
    setOpen(false, -1);
  }

  function option({ name, type, distinct }) {
    const onclick = () => {
      close();
      onPick(name);
    };
    return h(
      "li",
      { role: "option", id: uniqueId(), onclick },
      h("span", {}, name),
      h("span", { class: "muted" }, distinct === 2 ? "2 values" : type),
    );
  }

  function setOpen(isOpen, index) {
    popup.hidden = !isOpen;
    input.ariaExpanded = String(isOpen);
    marked = index;
    [...list.children].forEach((item, at) => (item.ariaSelected = String(at === index)));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      if (popup.hidden) open();
      else setOpen(true, Math.min(Math.max(marked + step, 0), list.children.length - 1));
    } else if (event.key === "Enter" && list.children[marked]) {
      list.children[marked].click();
    } else if (event.key === "Enter" || event.key === "Escape") {
      close();
      if (event.key === "Enter") onEnter?.();
    } else {
      return;
    }
    event.preventDefault();
  }

  return { input, close, element: h("div", { class: "picker" }, input, popup) };
}
