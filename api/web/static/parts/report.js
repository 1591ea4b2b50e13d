// A finished experiment's report, and its files.
import { path, send } from "../api.js";
import { h } from "../dom.js";
import { actionButton, download } from "./actions.js";
import { printInstead } from "./printing.js";

const FILES = [
  ["Report (HTML)", "report", "html", "text/html"],
  ["Features (CSV)", "features", "csv", "text/csv"],
  ["All rankings (CSV)", "rankings", "csv", "text/csv"],
  ["Results (JSON)", "results", "json", "application/json"],
];

export function downloadButtons({ id, file_stem }, hasFeatures) {
  return h(
    "div",
    { class: "actions downloads" },
    h("span", { class: "muted" }, "Download"),
    FILES.filter(([, route]) => hasFeatures || route !== "features").map(
      ([text, route, suffix, Accept]) =>
        actionButton(text, async () => {
          const url = path`experiments/${id}/${route}` + (suffix === "csv" ? "?excel=true" : "");
          const reply = await send("GET", url, { headers: { Accept } });
          download(await reply.blob(), `${file_stem}-${route}.${suffix}`);
        }),
    ),
    h("button", { class: "at-end", onclick: () => print() }, "Print"),
  );
}

export function reportFrame({ id }, signal) {
  const placeholder = h("p", { class: "card muted", role: "status" }, "Drawing the report…");
  send("GET", path`experiments/${id}/report`, { signal })
    .then(async (reply) => {
      const html = await reply.text();
      printInstead(html, signal);
      placeholder.replaceWith(sandboxed(html));
    })
    .catch((error) => placeholder.replaceWith(h("p", { class: "notice bad" }, error.message)));
  return placeholder;
}

// The sandbox runs no script and gives the report an origin of its own, away from the key.
// Without a base of its own, its links to sections would load this page into the frame.
function sandboxed(html) {
  const srcdoc = html.replace("<head>", '<head><base href="about:srcdoc">');
  return h("iframe", { class: "report", title: "Report", sandbox: "allow-downloads", srcdoc });
}
