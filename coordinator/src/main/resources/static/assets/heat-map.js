// Ranks against time. The coordinator has chosen a rank for each row: the one of its range that differs most.

import { axis, chart, edgesOf, paint } from "./chart.js";
import { html, joined } from "./dom.js";
import { counted, isKnown, number, percent, time } from "./format.js";
import { card, nodeLink } from "./parts.js";
import { here } from "./route.js";

const USUAL_HEIGHT = 256;
const MIN_ROW_HEIGHT = 3;
const MAX_ROW_HEIGHT = 18;
const MARGINS = 40;

/** From 0% to 100%. It darkens all the way, so it reads without colour too, and idle time is the brightest. */
const SCALE = ["#fde27a", "#f6a04d", "#d9587a", "#6a58b4", "#27458f"];

function shade(value) {
  const position = (value / 100) * (SCALE.length - 1);
  const below = Math.min(SCALE.length - 2, Math.floor(position));
  return `color-mix(in oklab, ${SCALE[below]}, ${SCALE[below + 1]} ${100 * (position - below)}%)`;
}

const SHADES = Array.from({ length: 101 }, (_, value) => shade(value));

/** The first step at which a rank is half as far from the median as it ever gets. */
function onset(points, median) {
  const distances = points.map((point, step) => (isKnown(point) ? Math.abs(point - median[step]) : 0));
  return distances.findIndex((distance) => distance >= Math.max(...distances) / 2);
}

/** `rankAddress` gives the address of one of the ranks of `map.step`. */
export function heatMapCard(map, rankAddress) {
  const { rows, ranksPerRow, median, measuredRanks, step } = map;
  const metric = map.metric === "memory" ? "memory" : "utilisation";
  const choice = (value, text) =>
    html("a.chip", { href: here({ map: value }), "aria-current": text === metric && "true" }, text);
  const outlier = ({ rank, node, percent: points }) => [
    html("a", { href: rankAddress(rank) }, html("strong", `rank ${rank}`)),
    " on ",
    nodeLink(node),
    onset(points, median) > 0 &&
      `, from about ${time(1000 * edgesOf(map, points.length)[onset(points, median)]).slice(0, -3)}`,
  ];
  const outliers = rows.filter((row) => row.standsOut);
  const notes = [
    `Step ${step.id}, ${counted(step.size, "rank")}.`,
    measuredRanks < step.size && `${number(step.size - measuredRanks)} were not measured.`,
    ranksPerRow > 1 && `A row shows the one of its ${number(ranksPerRow)} ranks that differs most from the median.`,
  ];
  return card(
    "Ranks over time",
    html("div.filters", choice(null, "utilisation"), choice("memory", "memory")),
    html(
      "div.plot",
      outliers.length > 0 && html("p.outliers", "Unlike the others: ", joined(outliers.map(outlier), "; ")),
      rows.length > 0
        ? chart(`The ${metric} of each rank over time`, plotOf(map, step.size, rankAddress))
        : html("p.quiet", `No rank's ${metric} was measured.`),
    ),
    html(
      "div.foot.quiet",
      notes.filter(Boolean).join(" "),
      html("span.scale", "0%", html("span", { "--scale": SCALE.join() }), "100%"),
    ),
  );
}

function plotOf(map, size, rankAddress) {
  const { rows, ranksPerRow, median } = map;
  const times = edgesOf(map, median.length);
  const rowCount = Math.ceil(size / ranksPerRow);
  const indexOf = (rank) => Math.floor(rank / ranksPerRow);
  // The axis counts ranks, and each stands in the middle of its row.
  const rowAt = (y) => rows.find(({ rank }) => indexOf(rank) === indexOf(y + 0.5));
  const increments = [1, 2, 4, 8].flatMap((base) => [1, 16, 256, 4096, 65_536].map((factor) => base * factor));
  return {
    times,
    height:
      MARGINS + rowCount * Math.min(MAX_ROW_HEIGHT, Math.max(MIN_ROW_HEIGHT, Math.floor(USUAL_HEIGHT / rowCount))),
    values: [median],
    rows,
    options: (colour) => ({
      y: { range: [-0.5, rowCount * ranksPerRow - 0.5], dir: -1 },
      yAxis: axis(colour, {
        size: 62,
        space: MAX_ROW_HEIGHT * (size > 16 ? 2 : 0.9),
        incrs: increments.toSorted((a, b) => a - b),
        values: (_drawn, ticks) => ticks.map((rank) => String(rank)),
        grid: { show: false },
      }),
      series: [{ paths: () => null, points: { show: false } }],
      padding: [14, 22, 0, 0],
      hooks: { draw: [(drawn) => drawRows(drawn, rows, rowCount, indexOf, colour("--text"))] },
    }),
    describe(step, y) {
      const row = rowAt(y);
      const value = row?.percent[step];
      return [
        html("strong", isKnown(value) ? percent(value) : "Not measured"),
        row && ` · rank ${row.rank} on ${row.node}`,
        html("div.quiet", `${time(1000 * times[step])} · median ${percent(median[step])}`),
      ];
    },
    addressAt: (y) => rowAt(y) && rankAddress(rowAt(y).rank),
  };
}

function drawRows(drawn, rows, rowCount, indexOf, ink) {
  const { left, top, width, height } = drawn.bbox;
  paint(drawn, (canvas, pixel) => {
    const gap = height / rowCount > 12 * pixel ? pixel : 0;
    const yOf = (index) => Math.round(top + (index * height) / rowCount);
    for (const { rank, percent: points, standsOut } of rows) {
      const xOf = (step) => Math.round(left + (step * width) / points.length);
      const [from, to] = [yOf(indexOf(rank)), yOf(indexOf(rank) + 1) - gap];
      for (const [step, value] of points.entries()) {
        if (isKnown(value)) {
          canvas.fillStyle = SHADES[value];
          canvas.fillRect(xOf(step), from, xOf(step + 1) - xOf(step), to - from);
        }
      }
      if (standsOut) {
        canvas.fillStyle = ink;
        const [x, y] = [left + width + 4 * pixel, (from + to) / 2];
        canvas.fill(new Path2D(`M${x} ${y} l${9 * pixel} ${-5 * pixel} v${10 * pixel} z`));
      }
    }
  });
}
