// Routes the address after "#" to a page. A page is an async function that returns its elements.
import { h, replace } from "./dom.js";
import { auditPage } from "./pages/audit.js";
import { calculatorPage } from "./pages/calculator.js";
import { comparisonPage } from "./pages/comparison.js";
import { datasetPage } from "./pages/dataset.js";
import { datasetsPage } from "./pages/datasets.js";
import { experimentPage } from "./pages/experiment.js";
import { experimentsPage } from "./pages/experiments.js";
import { keysPage } from "./pages/keys.js";
import { newExperimentPage } from "./pages/new-experiment.js";
import { projectsPage } from "./pages/projects.js";
import { publishPage } from "./pages/publish.js";
import { rankingPage } from "./pages/ranking.js";
import { rankingsPage } from "./pages/rankings.js";
import { signInPage } from "./pages/sign-in.js";
import { heading, linkButton, notice } from "./parts/layout.js";
import { firstSection, presentSection, showMasthead } from "./parts/masthead.js";
import { caller } from "./session.js";

const ROUTES = [
  [/^\/datasets$/, datasetsPage],
  [/^\/datasets\/([^/]+)$/, datasetPage],
  [/^\/datasets\/([^/]+)\/experiment$/, newExperimentPage],
  [/^\/experiments$/, experimentsPage],
  [/^\/experiments\/([^/]+)$/, experimentPage],
  [/^\/experiments\/([^/]+)\/publish$/, publishPage],
  [/^\/experiments\/([^/]+)\/beside\/([^/]+)$/, comparisonPage],
  [/^\/rankings$/, rankingsPage],
  [/^\/rankings\/([^/]+)$/, rankingPage],
  [/^\/rankings\/([^/]+)\/calculator$/, calculatorPage],
  [/^\/keys$/, keysPage],
  [/^\/projects$/, projectsPage],
  [/^\/audit$/, auditPage],
];

const main = document.querySelector("main");
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [path, search] = location.hash.slice(1).split("?");
  if (path.length <= 1 && firstSection()) return location.replace(firstSection());

  showMasthead(show);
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
    return nothingHere("This key can open no page at this address.");
  } catch (error) {
    if (error.status === 404)
      return nothingHere("What was here has been deleted, or belongs to another project.");
    return [
      heading("This page cannot be shown"),
      notice("bad", error.message),
      h("button", { onclick: show }, "Try again"),
    ];
  }
}

const nothingHere = (why) => [
  heading("Nothing here"),
  h("p", {}, why),
  presentSection() && linkButton("Back to the list", presentSection()),
];

addEventListener("hashchange", show);
addEventListener("sessionchange", show);
show();
