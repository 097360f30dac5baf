// A chart against time, drawn by uPlot. It is an element, so a view makes one like any other, and it follows its width.

import { html } from "./dom.js";
import { localTime } from "./format.js";
// biome-ignore lint/correctness/noUnresolvedImports: The coordinator serves it from a WebJar.
import uPlot from "./webjars/uplot/dist/uPlot.esm.js";

const FONT = "12px system-ui, sans-serif";
const DAYS = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

/**
 * `plot` has:
 * - `times`: the edges of the steps, in seconds, which are one more than the steps;
 * - `height`, and `options(colour)` for uPlot, where `colour` resolves the name of a CSS variable;
 * - `values`: a list of points for each series;
 * - `describe(step, y)`: the words for what is under the pointer, and perhaps `addressAt(y)`, where a click leads.
 */
export function chart(label, plot) {
  return Object.assign(html("time-chart", { role: "img", "aria-label": label }), { plot });
}

export function edgesOf({ start, stepSeconds }, steps) {
  return Array.from({ length: steps + 1 }, (_, step) => Date.parse(start) / 1000 + step * stepSeconds);
}

export function axis(colour, options) {
  const lines = { stroke: colour("--line"), width: 1 };
  return { font: FONT, stroke: colour("--quiet"), grid: lines, ticks: { ...lines, size: 4 }, gap: 3, ...options };
}

/** Paints in the canvas's own pixels, of which a CSS pixel may be several. */
export function paint(drawn, action) {
  drawn.ctx.save();
  drawn.ctx.font = FONT.replace("12", 12 * uPlot.pxRatio);
  drawn.ctx.textBaseline = "middle";
  action(drawn.ctx, uPlot.pxRatio);
  drawn.ctx.restore();
}

function timeLabels(_drawn, ticks, _axis, _space, seconds) {
  return ticks.map((tick) => {
    const text = localTime(1000 * tick);
    return text.endsWith("T00:00:00") ? DAYS.format(1000 * tick) : text.slice(11, seconds < 60 ? 19 : 16);
  });
}

class TimeChart extends HTMLElement {
  #plot;
  #drawn;
  #tip = html("div.tip", { hidden: true });
  #sizes = new ResizeObserver(() => this.#drawn?.width !== this.clientWidth && this.#draw());
  #redraw = () => this.#draw();

  get plot() {
    return this.#plot;
  }

  /** An unchanged chart is left alone, and so is its pointer. */
  set plot(plot) {
    const isChanged = JSON.stringify(plot) !== JSON.stringify(this.#plot);
    this.#plot = plot;
    if (isChanged) {
      this.style.height = `${plot.height}px`;
      this.#draw();
    }
  }

  connectedCallback() {
    this.#sizes.observe(this);
    document.addEventListener("themechange", this.#redraw);
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    document.removeEventListener("themechange", this.#redraw);
    this.#drawn?.destroy();
    this.#drawn = null;
  }

  #draw() {
    if (!this.isConnected) {
      return;
    }
    const { times, height, values, options } = this.#plot;
    const colour = (name) => {
      this.style.color = `var(${name})`;
      return getComputedStyle(this).color;
    };
    const { y, yAxis, hooks, series, ...others } = options(colour);
    const all = {
      width: this.clientWidth,
      height,
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: { x: { range: [times[0], times.at(-1)] }, y },
      axes: [axis(colour, { values: timeLabels, space: 70, size: 26 }), yAxis],
      series: [{}, ...series],
      hooks: { ...hooks, setCursor: [(drawn) => this.#showTip(drawn)] },
      ...others,
    };
    this.#drawn?.destroy();
    // A step's value holds up to the next edge, so the last one is given twice.
    this.#drawn = new uPlot(all, [times, ...values.map((points) => [...points, points.at(-1)])], this);
    this.#tip.hidden = true;
    this.#drawn.over.append(this.#tip);
    this.#drawn.over.addEventListener("click", ({ offsetY }) => {
      const address = this.#plot.addressAt?.(this.#drawn.posToVal(offsetY, "y"));
      if (address) {
        location.hash = address;
      }
    });
  }

  #showTip(drawn) {
    const { left, top } = drawn.cursor;
    const { times, describe } = this.#plot;
    const step = times.slice(0, -1).findLastIndex((edge) => edge <= drawn.posToVal(left, "x"));
    this.#tip.hidden = left < 0 || step < 0;
    if (!this.#tip.hidden) {
      this.#tip.replaceChildren(...html("div", describe(step, drawn.posToVal(top, "y"))).childNodes);
      const isLeftHalf = left < drawn.over.clientWidth / 2;
      this.#tip.style.translate = `${isLeftHalf ? `${left + 14}px` : `calc(${left - 14}px - 100%)`} calc(${top}px - 50%)`;
    }
  }
}

customElements.define("time-chart", TimeChart);

export const stepped = uPlot.paths.stepped({ align: 1 });
