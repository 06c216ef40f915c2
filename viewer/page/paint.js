// Draws the timeline. A frame's cost depends on the pixels, not on how many slices lie in them.

import { greatest, moment } from "./format.js";
import { colourOf } from "./labels.js";
import { AXIS_HEIGHT, bisect, ROW_HEIGHT } from "./rows.js";

/** @import { Counter, Timeline } from "./data" */
/** @import { Band, Blocks } from "./rows.js" */

/** A slice this many pixels wide is drawn as a box; narrower ones tint columns of pixels. */
const BOX_WIDTH = 4;
/** How many slices of a column are looked at to choose its colour. */
const SAMPLES = 8;
const DIMMED = 0.22;
const SLICE_TEXT = "#10151c";
/** @type {Record<string, string | undefined>} */
const ROLE_COLOURS = { fence: "#cbbfa6", copy: "#9cc5c0", compile: "#d8b4c8" };

/** These belong to a kernel without being its run, so they take a tint of its colour. */
const PALE_ROLES = ["share", "launch"];

/** @type {(hex: string) => string} */
const paler = (hex) =>
  hex.replace(/\w\w/g, (part) =>
    Math.round(0.55 * Number.parseInt(part, 16) + 0.45 * 255).toString(16),
  );

/**
 * What is on show.
 * @typedef {object} View
 * @property {number} from
 * @property {number} to
 * @property {number} scroll
 * @property {Uint8Array | null} wanted A flag for each site, if a label is selected.
 * @property {{ band: Band, index: number } | null} picked
 */

export class Painter {
  width = 0;
  height = 0;
  gutter = 0;
  #theme = { text: "", quiet: "", line: "", card: "" };
  #canvas;
  #context;
  #strip = new OffscreenCanvas(1, 1);
  #pixels = new ImageData(1, 1);
  #bands;
  #span;
  #names;
  #colours;
  /** The same colours as numbers. */
  #packed;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Timeline} timeline
   * @param {Band[]} bands
   * @param {string[]} names The name of each site.
   */
  constructor(canvas, timeline, bands, names) {
    this.#canvas = canvas;
    this.#context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#bands = bands;
    this.#span = timeline.span_ns;
    this.#names = names;
    this.#colours = timeline.sites.map(([label, kind]) => {
      const colour = ROLE_COLOURS[kind] ?? colourOf({ label, kind });
      return PALE_ROLES.includes(kind) ? paler(colour) : colour;
    });
    this.#packed = Uint32Array.from(this.#colours, (hex) => Number.parseInt(hex.slice(1), 16));
  }

  /** Takes the canvas's size and the theme's colours afresh. */
  measure() {
    const canvas = this.#canvas;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    this.gutter = Math.round(Math.min(132, this.width / 4));
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.#strip.width = Math.max(1, this.width - this.gutter);
    this.#pixels = new ImageData(this.#strip.width, 1);
    const resolve = (/** @type {string} */ name) => {
      canvas.style.color = `var(--${name})`;
      return getComputedStyle(canvas).color;
    };
    const [text, quiet, line, card] = ["text", "quiet", "line", "card"].map(resolve);
    this.#theme = { text, quiet, line, card };
    this.#context.scale(devicePixelRatio, devicePixelRatio);
    this.#context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    this.#context.textBaseline = "middle";
    this.#context.imageSmoothingEnabled = false;
  }

  /** @param {View} view */
  draw(view) {
    const context = this.#context;
    const scale = this.#strip.width / (view.to - view.from);
    const ticks = this.#ticks(view, scale);
    context.clearRect(0, 0, this.width, this.height);
    context.fillStyle = this.#theme.line;
    for (const { x } of ticks) context.fillRect(x, 0, 1, this.height);

    const bands = this.#bands;
    const first = bisect(0, bands.length, (at) => bands[at].top + bands[at].height > view.scroll);
    const last = bisect(first, bands.length, (at) => bands[at].top > view.scroll + this.height);
    for (const band of bands.slice(first, last)) {
      context.save();
      context.translate(0, band.top - view.scroll);
      this.#title(band);
      context.translate(this.gutter, 0);
      if (band.blocks) this.#row(band.blocks, view, scale);
      if (band.counter) this.#counter(band.counter, band.height, view, scale);
      if (band.blocks && view.picked?.band === band) {
        const [left, right] = this.#edges(band.blocks, view.picked.index, view, scale);
        context.strokeStyle = this.#theme.text;
        context.lineWidth = 2;
        if (right >= left) context.strokeRect(left, 0, Math.max(1, right - left), ROW_HEIGHT - 1);
      }
      context.restore();
    }

    context.fillStyle = this.#theme.card;
    context.fillRect(0, 0, this.width, AXIS_HEIGHT);
    context.fillStyle = this.#theme.line;
    context.fillRect(0, AXIS_HEIGHT - 1, this.width, 1);
    for (const { x } of ticks) context.fillRect(x, 6, 1, AXIS_HEIGHT - 6);
    context.fillStyle = this.#theme.quiet;
    for (const { x, text } of ticks) {
      const fits = x + 5 + context.measureText(text).width <= this.width;
      if (fits) context.fillText(text, x + 5, AXIS_HEIGHT / 2);
    }
  }

  /** @type {(view: View, scale: number) => { x: number, text: string }[]} */
  #ticks = (view, scale) => {
    const least = Math.max(1, 96 / scale);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
    const first = Math.ceil(view.from / step);
    return Array.from({ length: Math.floor(view.to / step) - first + 1 }, (_, index) => {
      const time = (first + index) * step;
      const x = Math.round(this.gutter + (time - view.from) * scale);
      return { x, text: moment(time, step, this.#span) };
    });
  };

  /** @param {Band} band */
  #title(band) {
    const context = this.#context;
    const isHeading = !band.blocks && !band.counter;
    context.fillStyle = this.#theme.line;
    if (isHeading) context.fillRect(0, 0, this.width, band.height);
    context.fillStyle = isHeading ? this.#theme.text : this.#theme.quiet;
    const room = isHeading ? this.width : this.gutter - 8;
    this.#text(band.title, isHeading ? 6 : 0, band.height / 2, room);
  }

  /**
   * Writes `text` within `room`, without its namespaces or its end if need be.
   * @type {(text: string, x: number, y: number, room: number) => void}
   */
  #text = (text, x, y, room) => {
    const widthOf = (/** @type {string} */ part) => this.#context.measureText(part).width;
    const last = text.replace(/^(\w+::)+/, "");
    const whole = [text, last].find((part) => part.length < room / 3 && widthOf(part) <= room);
    const start = last.slice(0, room / 3);
    const fitting = whole ? 0 : Math.floor(((room - 10) / widthOf(start)) * start.length);
    if (whole || fitting > 2)
      this.#context.fillText(whole || `${start.slice(0, fitting)}…`, x, y, room);
  };

  /** @type {(blocks: Blocks, index: number, view: View, scale: number) => [number, number]} */
  #edges = (blocks, index, view, scale) => [
    Math.max(0, (blocks.starts[index] - view.from) * scale),
    Math.min(this.#strip.width, (blocks.ends[index] - view.from) * scale),
  ];

  /** @type {(blocks: Blocks, view: View, scale: number) => void} */
  #row = (blocks, view, scale) => {
    const { starts, ends, busyBefore } = blocks;
    const isBox = (/** @type {number} */ at) => (ends[at] - starts[at]) * scale >= BOX_WIDTH;
    const pixels = this.#pixels.data.fill(0);
    let isTinted = false;
    for (let index = blocks.firstFrom(view.from); starts[index] <= view.to; ) {
      if (isBox(index)) {
        this.#box(blocks, index++, view, scale);
        continue;
      }
      const column = Math.floor(Math.max(0, (starts[index] - view.from) * scale));
      const limit = view.from + (column + 1) / scale;
      let next = bisect(index + 1, blocks.length, (at) => starts[at] >= limit);
      if (isBox(next - 1)) next -= 1;
      const site = dominantSite(blocks, index, next, view.wanted);
      const reach = Math.max(column + 1, Math.round((ends[next - 1] - view.from) * scale));
      const covered = Math.min(
        1,
        ((busyBefore[next] - busyBefore[index]) * scale) / (reach - column),
      );
      const alpha =
        view.wanted && !view.wanted[site] ? DIMMED : view.wanted ? 1 : 0.45 + 0.55 * covered;
      const colour = this.#packed[site];
      for (let at = 4 * column; at < 4 * reach; at += 4) {
        pixels[at] = colour >> 16;
        pixels[at + 1] = (colour >> 8) & 255;
        pixels[at + 2] = colour & 255;
        pixels[at + 3] = 255 * alpha;
      }
      isTinted = true;
      index = next;
    }
    if (!isTinted) return;
    this.#strip.getContext("2d")?.putImageData(this.#pixels, 0, 0);
    this.#context.globalAlpha = 1;
    this.#context.drawImage(this.#strip, 0, 0, this.#strip.width, ROW_HEIGHT - 1);
  };

  /** @type {(blocks: Blocks, index: number, view: View, scale: number) => void} */
  #box = (blocks, index, view, scale) => {
    const context = this.#context;
    const [site, merged] = [blocks.sites[index], blocks.counts[index]];
    const [left, right] = this.#edges(blocks, index, view, scale).map(Math.round);
    const isDimmed = view.wanted && !view.wanted[site];
    context.globalAlpha = isDimmed ? DIMMED : merged > 1 ? 0.7 : 1;
    context.fillStyle = this.#colours[site];
    context.fillRect(left, 0, Math.max(1, right - left - 1), ROW_HEIGHT - 1);
    if (right - left < 36) return;
    context.globalAlpha = 1;
    context.fillStyle = isDimmed ? this.#theme.quiet : SLICE_TEXT;
    const name = merged > 1 ? `${merged} merged` : this.#names[site];
    this.#text(name, left + 5, ROW_HEIGHT / 2, right - left - 9);
  };

  /** @type {(counter: Counter, height: number, view: View, scale: number) => void} */
  #counter = ({ points }, height, view, scale) => {
    const context = this.#context;
    const low = -greatest(points, ([, value]) => -value);
    const range = greatest(points, ([, value]) => value) - low || 1;
    const place = (/** @type {number} */ time) =>
      Math.min(this.#strip.width, Math.max(0, (time - view.from) * scale));
    context.beginPath();
    points.forEach(([time, value], index) => {
      const [left, right] = [place(time), place(points[index + 1]?.[0] ?? view.to)];
      if (right > left) context.rect(left, height, right - left, (-height * (value - low)) / range);
    });
    context.globalAlpha = 0.2;
    context.fillStyle = this.#theme.quiet;
    context.fill();
  };
}

/**
 * The site whose colour stands for the blocks `from..to`: a selected one, or the longest sampled.
 * @type {(blocks: Blocks, from: number, to: number, wanted: Uint8Array | null) => number}
 */
function dominantSite(blocks, from, to, wanted) {
  const match = wanted ? blocks.nearest(wanted, from, to) : -1;
  if (match >= 0) return blocks.sites[match];
  // The block in the middle of the column's busy time is likely a long one; its neighbours vie too.
  const { busyBefore } = blocks;
  const half = (busyBefore[from] + busyBefore[to]) / 2;
  const middle = bisect(from, to - 1, (at) => busyBefore[at + 1] >= half);
  const busy = (/** @type {number} */ at) => busyBefore[at + 1] - busyBefore[at];
  let best = middle;
  for (
    let at = Math.max(from, middle - SAMPLES / 2);
    at < Math.min(to, middle + SAMPLES / 2);
    at++
  ) {
    if (busy(at) > busy(best)) best = at;
  }
  return blocks.sites[best];
}
