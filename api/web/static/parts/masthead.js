// The bar above every page: the sections that the key may open, the project, and signing out.
import { h, replace } from "../dom.js";
import { can, caller, signOut, updateCaller } from "../session.js";

const SECTIONS = {
  "#/datasets": () => can("datasets:write") || can("experiments:run"),
  "#/experiments": () => can("experiments:run") || can("reports:read"),
  "#/rankings": () => can("rankings:read") || can("rankings:publish"),
  "#/keys": () => can("admin"),
  "#/projects": () => caller()?.administers_service,
  "#/audit": () => can("audit:read"),
};

const nav = document.querySelector("nav");
const account = document.querySelector("#account");

export const firstSection = () => Object.keys(SECTIONS).find((section) => SECTIONS[section]());

/** The address of the section that the present page belongs to. */
export const presentSection = () =>
  Object.keys(SECTIONS).find((section) => location.hash.startsWith(section));

/** `reload` shows the present page again. */
export function showMasthead(reload) {
  nav.hidden = !caller();
  for (const link of nav.querySelectorAll("a[href^='#']")) {
    link.hidden = !SECTIONS[link.hash]();
    link.ariaCurrent = link.hash === presentSection() ? "page" : null;
  }
  replace(
    account,
    caller() && [
      projectMenu(caller(), reload),
      h("button", { type: "button", class: "quiet", onclick: signOut }, "Sign out"),
    ],
  );
}

function projectMenu({ project, projects = [] }, reload) {
  if (projects.length < 2)
    return project && project !== "default" && h("span", { class: "badge" }, project);
  const onchange = ({ target }) => {
    updateCaller({ project: target.value });
    history.pushState(null, "", presentSection() ?? "#/");
    reload();
  };
  const options = projects.map((name) => h("option", { selected: name === project }, name));
  return h(
    "label",
    {},
    h("span", {}, "Project"),
    h("select", { "aria-label": "Working in project", onchange }, options),
  );
}
