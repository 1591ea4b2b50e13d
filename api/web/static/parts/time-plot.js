// Estimates with their intervals, against time.
import { h } from "../dom.js";
import { estimate } from "../format.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 170, 44, 14, 10, 24];
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach((attribute) => element.setAttribute(...attribute));
  element.append(...children.flat());
  return element;
}

/** Maps the range of `values`, with a margin, onto `from` to `to`. */
function scale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const share = (value) => (most > least ? (value - least) / (most - least) : 0.5);
  return Object.assign((value) => from + (to - from) * (0.08 + 0.84 * share(value)), {
    ends: [...new Set([least, most])],
  });
}

/** Each point has `at`, `mean`, `low`, `high` and `label`. `guide` is drawn as a dashed line. */
export function timePlot(title, points, guide, guideTitle) {
  const ends = points.flatMap(({ mean, low, high }) => [low ?? mean, high ?? mean]);
  const x = scale(
    points.map(({ at }) => at.getTime()),
    LEFT,
    WIDTH - RIGHT,
  );
  const y = scale([...ends, guide], HEIGHT - BOTTOM, TOP);
  const across = (value, style) =>
    svg("line", { class: style, x1: LEFT, x2: WIDTH - RIGHT, y1: y(value), y2: y(value) });
  const anchors = x.ends.length > 1 ? ["start", "end"] : ["middle"];
  const drawn = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title} over time` },
    y.ends.flatMap((end) => [
      across(end, "rule"),
      svg("text", { x: LEFT - 6, y: y(end) + 4, "text-anchor": "end" }, end.toFixed(2)),
    ]),
    x.ends.map((end, at) =>
      svg("text", { x: x(end), y: HEIGHT - 6, "text-anchor": anchors[at] }, DAY.format(end)),
    ),
    across(guide, "guide"),
    points.map((point) => {
      const { mean, low, high } = point;
      const at = x(point.at.getTime());
      return svg(
        "g",
        {},
        svg("title", {}, `${point.label}: ${estimate(point)}`),
        svg("line", { x1: at, x2: at, y1: y(low ?? mean), y2: y(high ?? mean) }),
        svg("circle", { cx: at, cy: y(mean), r: 4 }),
      );
    }),
  );
  const key = h("span", { class: "hint" }, ` dashed: ${guideTitle}, ${guide.toFixed(2)}`);
  return h("figure", {}, h("figcaption", {}, h("strong", {}, title), key), drawn);
}
