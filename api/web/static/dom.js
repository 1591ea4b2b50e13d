// Every element is built here. Strings become text nodes, so users' text is never parsed as HTML.

/** An element. A function under `onclick` and the like listens; false, null and undefined vanish. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return replace(element, children);
}

export function replace(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

let lastId = 0;
export const uniqueId = () => `id-${++lastId}`;

const isPresent = (value) => value !== false && value !== null && value !== undefined;
