// Browsers print only the visible part of a frame. So, for the time of printing, the report's
// elements and styles stand in for the page's. Scripts that DOMParser made never run.

/** Until `signal` aborts, printing the page prints the document `html`. */
export function printInstead(html, signal) {
  const pageStyles = document.querySelector("link[rel=stylesheet]").sheet;
  let restore;

  function swap() {
    if (restore) return;
    const report = new DOMParser().parseFromString(html, "text/html");
    const own = [...document.body.children];
    const borrowed = [...report.head.querySelectorAll("style"), ...report.body.children];
    own.forEach((element) => (element.style.display = "none"));
    pageStyles.disabled = true;
    document.body.append(...borrowed);
    restore = () => {
      borrowed.forEach((element) => element.remove());
      pageStyles.disabled = false;
      own.forEach((element) => (element.style.display = ""));
      restore = null;
    };
  }

  addEventListener("beforeprint", swap, { signal });
  addEventListener("afterprint", () => restore?.(), { signal });
  signal.addEventListener("abort", () => restore?.());
}
