// Routes the address after "#" to a page. A page is an async function that returns its elements.
import { h, replace } from "./dom.js";
import { datasetPage } from "./pages/dataset.js";
import { datasetsPage } from "./pages/datasets.js";
import { experimentPage } from "./pages/experiment.js";
import { experimentsPage } from "./pages/experiments.js";
import { newExperimentPage } from "./pages/new-experiment.js";
import { publishPage } from "./pages/publish.js";
import { rankingPage } from "./pages/ranking.js";
import { rankingsPage } from "./pages/rankings.js";
import { signInPage } from "./pages/sign-in.js";
import { heading } from "./parts/layout.js";
import { can, caller, signOut } from "./session.js";

const ROUTES = [
  [/^\/datasets$/, datasetsPage],
  [/^\/datasets\/([^/]+)$/, datasetPage],
  [/^\/datasets\/([^/]+)\/experiment$/, newExperimentPage],
  [/^\/experiments$/, experimentsPage],
  [/^\/experiments\/([^/]+)$/, experimentPage],
  [/^\/experiments\/([^/]+)\/publish$/, publishPage],
  [/^\/rankings$/, rankingsPage],
  [/^\/rankings\/([^/]+)$/, rankingPage],
];
const SECTION_SCOPES = {
  "#/datasets": ["datasets:write", "experiments:run"],
  "#/experiments": ["experiments:run", "reports:read"],
  "#/rankings": ["rankings:read", "rankings:publish"],
};

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const signOutButton = document.querySelector("#sign-out");
let visit = new AbortController();

const mayOpen = (section) => SECTION_SCOPES[section].some(can);

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [path, search] = location.hash.slice(1).split("?");
  const firstSection = caller() && Object.keys(SECTION_SCOPES).find(mayOpen);
  if (path.length <= 1 && firstSection) return location.replace(firstSection);

  showMasthead();
  main.inert = true;
  const content = await render(path, { signal, query: new URLSearchParams(search), reload: show });
  if (signal.aborted) return;
  replace(main, content);
  main.inert = false;
  document.title = `${main.querySelector("h1").textContent} · featpick`;
  scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? main.querySelector("h1")).focus({ preventScroll: true });
}

async function render(path, context) {
  if (!caller()) return signInPage();
  try {
    for (const [pattern, page] of ROUTES) {
      const match = pattern.exec(path);
      if (match) return await page(context, ...match.slice(1).map(decodeURIComponent));
    }
    return [heading("Nothing here"), h("p", {}, "This key can open no page at this address.")];
  } catch (error) {
    return [heading("This page cannot be shown"), h("p", { class: "notice bad" }, error.message)];
  }
}

function showMasthead() {
  nav.hidden = signOutButton.hidden = !caller();
  for (const link of nav.querySelectorAll("a[href^='#']")) {
    link.hidden = !mayOpen(link.hash);
    link.ariaCurrent = location.hash.startsWith(link.hash) ? "page" : null;
  }
}

signOutButton.addEventListener("click", signOut);
addEventListener("hashchange", show);
addEventListener("sessionchange", show);
show();
