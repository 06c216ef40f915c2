// The timeline's section: panning, zooming, hovering and picking.

import { button, card, facts, h, note, onTheme, unrecorded } from "./dom.js";
import { bytes, count, counted, duration, moment, plain } from "./format.js";
import { onSelection, select, selection } from "./labels.js";
import { Painter } from "./paint.js";
import { AXIS_HEIGHT, bisect, layOut } from "./rows.js";

/** @import { Child } from "./dom.js" */
/** @import { RunData, Timeline } from "./data" */
/** @import { View } from "./paint.js" */
/** @import { Band } from "./rows.js" */
/** @typedef {{ band: Band, index: number }} Hit */

const TALLEST = 520;
const NARROWEST_NS = 20;
/** How many pixels from a slice the pointer may be, and how far a click may wander. */
const SLACK = 3;
/** @type {Record<string, string | undefined>} */
const ROLE_NAMES = {
  share: "a worker's share",
  device: "run on the device",
  compile: "compiling a shader",
  foreign: "slice",
};

class TimelineView {
  canvas = h("canvas", { role: "img", "aria-label": "The run's slices, by track and time" });
  scroller = h("div", { class: "tracks", tabindex: 0 }, this.canvas);
  readout = h("output", "aside");
  tooltip = h("div", { class: "tooltip", hidden: "" });
  /** The picked slice, whose arguments may be too many for the tooltip. */
  details = h("div", { class: "slice", hidden: "" });
  /** @type {Hit | null} */
  #detailed = null;
  #isDirty = false;
  /** @type {{ x: number, y: number, from: number, scroll: number, hasMoved: boolean } | null} */
  #drag = null;

  /**
   * @param {Timeline} timeline
   * @param {Map<string, string>} names
   */
  constructor(timeline, names) {
    this.sites = timeline.sites;
    this.names = timeline.sites.map(([label]) => names.get(label) ?? label);
    this.span = Math.max(timeline.span_ns, NARROWEST_NS);
    this.bands = layOut(timeline);
    this.painter = new Painter(this.canvas, timeline, this.bands, this.names);
    /** @type {View} */
    this.view = { from: 0, to: this.span, scroll: 0, wanted: null, picked: null };

    const last = this.bands[this.bands.length - 1];
    const height = last.top + last.height + 6;
    const shown = Math.min(height, TALLEST);
    this.isTall = height > shown;
    this.canvas.style.height = `${shown}px`;
    this.scroller.style.height = `${shown}px`;
    this.scroller.append(h("div", { style: `height:${height - shown}px` }));
    this.#listen();
  }

  #listen() {
    const { canvas, scroller } = this;
    const refresh = () => {
      this.painter.measure();
      this.#draw();
    };
    new ResizeObserver(refresh).observe(canvas);
    onTheme(refresh);
    onSelection((label) => {
      const flags = Uint8Array.from(this.sites, ([other]) => Number(other === label));
      this.view.wanted = flags.includes(1) ? flags : null;
      this.view.picked = null;
      this.#redraw();
    });
    scroller.addEventListener("scroll", () => this.#redraw());
    scroller.addEventListener("keydown", (event) => this.#onKey(event));
    canvas.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const [from, scroll] = [this.view.from, scroller.scrollTop];
      this.#drag = { x: event.offsetX, y: event.offsetY, from, scroll, hasMoved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => this.#onMove(event));
    canvas.addEventListener("pointerup", (event) => {
      if (this.#drag && !this.#drag.hasMoved) this.#pick(this.#hit(event));
    });
    canvas.addEventListener("lostpointercapture", () => {
      this.#drag = null;
    });
    canvas.addEventListener("pointerleave", () => {
      this.tooltip.hidden = true;
    });
    canvas.addEventListener("dblclick", () => this.#frame());
  }

  /** The time that one pixel stands for. */
  get #pixel() {
    return (this.view.to - this.view.from) / (this.painter.width - this.painter.gutter);
  }

  /** @type {(x: number) => number} */
  #timeAt = (x) => this.view.from + Math.max(0, x - this.painter.gutter) * this.#pixel;

  /** @type {(from: number, width: number) => void} */
  show = (from, width) => {
    const shown = Math.min(this.span, Math.max(NARROWEST_NS, width));
    this.view.from = Math.min(this.span - shown, Math.max(0, from));
    this.view.to = this.view.from + shown;
    this.tooltip.hidden = true;
    this.#redraw();
  };

  /** @type {(factor: number, around?: number) => void} */
  zoom = (factor, around = (this.view.from + this.view.to) / 2) => {
    const { from, to } = this.view;
    const allowed = Math.min(factor, (to - from) / NARROWEST_NS);
    this.show(around - (around - from) / allowed, (to - from) / allowed);
  };

  /** @type {(pixels: number) => void} */
  #pan = (pixels) =>
    this.show(this.view.from + pixels * this.#pixel, this.view.to - this.view.from);

  #redraw() {
    if (this.#isDirty) return;
    this.#isDirty = true;
    requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const { view, readout } = this;
    this.#isDirty = false;
    view.scroll = this.scroller.scrollTop;
    this.painter.draw(view);
    readout.textContent = `${duration(view.to - view.from)} of ${duration(this.span)}`;
    Object.assign(readout.dataset, { from: view.from, to: view.to });
    if (view.picked === this.#detailed) return;
    this.#detailed = view.picked;
    this.details.hidden = !view.picked;
    this.details.replaceChildren(h("div", "", this.#describeSlice(view.picked)));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    /** @type {[string[], () => void][]} */
    const actions = [
      [["w", "+", "="], () => this.zoom(1.5)],
      [["s", "-"], () => this.zoom(1 / 1.5)],
      [["a", "arrowleft"], () => this.#pan(-120)],
      [["d", "arrowright"], () => this.#pan(120)],
      [["0", "home"], () => this.show(0, this.span)],
      [["f"], () => this.#frame()],
      [["n", "."], () => this.#step(1)],
      [["p", ","], () => this.#step(-1)],
    ];
    const action = actions.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action[1]();
  }

  /**
   * The wheel scrolls the page until the timeline has the focus. A pinch always zooms.
   * @param {WheelEvent} event
   */
  #onWheel(event) {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const hasFocus =
      document.activeElement === this.scroller && event.offsetX > this.painter.gutter;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.#pan(unit * (event.deltaX || event.deltaY));
    } else if (hasFocus || event.ctrlKey || event.metaKey) {
      this.zoom(2 ** ((-unit * event.deltaY) / 200), this.#timeAt(event.offsetX));
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {PointerEvent} event */
  #onMove(event) {
    const drag = this.#drag;
    if (!drag) return this.#hover(event);
    const [right, down] = [event.offsetX - drag.x, event.offsetY - drag.y];
    drag.hasMoved ||= Math.hypot(right, down) > SLACK;
    if (!drag.hasMoved) return;
    this.scroller.scrollTop = drag.scroll - down;
    this.show(drag.from - right * this.#pixel, this.view.to - this.view.from);
  }

  /** @type {(event: MouseEvent) => Band | undefined} */
  #bandAt = ({ offsetY }) => {
    const y = offsetY + this.scroller.scrollTop;
    const band = this.bands[bisect(0, this.bands.length, (at) => this.bands[at].top > y) - 1];
    return offsetY > AXIS_HEIGHT && band && y < band.top + band.height ? band : undefined;
  };

  /** @type {(event: MouseEvent) => Hit | null} */
  #hit = (event) => {
    const band = this.#bandAt(event);
    if (!band?.blocks || event.offsetX < this.painter.gutter) return null;
    const { starts, ends } = band.blocks;
    const time = this.#timeAt(event.offsetX);
    const after = band.blocks.firstFrom(time);
    const distance = (/** @type {number} */ at) => Math.max(starts[at] - time, time - ends[at]);
    const near = [after, after - 1].filter((at) => distance(at) <= SLACK * this.#pixel);
    const [index] = near.sort((a, b) => distance(a) - distance(b));
    return index === undefined ? null : { band, index };
  };

  /** @param {Hit | null} hit */
  #pick(hit) {
    select(hit?.band.blocks ? this.sites[hit.band.blocks.sites[hit.index]][0] : null);
    this.view.picked = hit;
  }

  /** Zooms to the picked slice, or else to the first call of the selected kernel. */
  #frame() {
    if (!this.view.picked) this.#step(1);
    const { picked } = this.view;
    if (!picked?.band.blocks) return;
    const [start, end] = [
      picked.band.blocks.starts[picked.index],
      picked.band.blocks.ends[picked.index],
    ];
    const width = Math.max(NARROWEST_NS, 3 * (end - start));
    this.show((start + end - width) / 2, width);
  }

  /**
   * Picks the selected kernel's next or previous call in the row, and brings it into view.
   * @param {1 | -1} direction
   */
  #step(direction) {
    const { picked, wanted, from, to } = this.view;
    if (!wanted) return;
    const hasCalls = (/** @type {Band} */ { blocks }) =>
      blocks && blocks.nearest(wanted, 0, blocks.length) >= 0;
    const band = picked?.band ?? this.bands.find(hasCalls);
    if (!band?.blocks) return;
    const { blocks } = band;
    const next = picked ? picked.index + direction : blocks.firstFrom(from);
    const ahead = blocks.nearest(wanted, next, direction > 0 ? blocks.length : -1);
    // Past the last call, go round to the first.
    const [end, other] = direction > 0 ? [0, blocks.length] : [blocks.length - 1, -1];
    const index = ahead >= 0 ? ahead : blocks.nearest(wanted, end, other);
    this.view.picked = { band, index };
    const start = blocks.starts[index];
    const top = band.top - this.scroller.scrollTop;
    if (top < AXIS_HEIGHT || top > this.painter.height - band.height) {
      this.scroller.scrollTop = band.top - this.painter.height / 2;
    }
    this.show(start >= from && start < to ? from : start - (to - from) / 3, to - from);
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const { tooltip } = this;
    const content = this.#describe(event);
    tooltip.hidden = content.length === 0;
    tooltip.replaceChildren(h("div", "", content));
    const within = (
      /** @type {number} */ at,
      /** @type {number} */ size,
      /** @type {number} */ room,
    ) => `${Math.max(0, at + 14 + size < room ? at + 14 : at - 14 - size)}px`;
    tooltip.style.left = within(event.clientX, tooltip.offsetWidth, innerWidth - 16);
    tooltip.style.top = within(event.clientY, tooltip.offsetHeight, innerHeight);
  }

  /** @type {(event: MouseEvent) => Child[]} */
  #describe = (event) => {
    const band = this.#bandAt(event);
    if (band && event.offsetX < this.painter.gutter) return [band.track];
    if (band?.counter) {
      const { points, quantity } = band.counter;
      const point = points.findLast(([time]) => time <= this.#timeAt(event.offsetX));
      return point
        ? [h("b", "", band.track), (quantity === "bytes" ? bytes : plain)(point[1])]
        : [];
    }
    return this.#describeSlice(this.#hit(event));
  };

  /** @type {(hit: Hit | null) => Child[]} */
  #describeSlice = (hit) => {
    if (!hit?.band.blocks) return [];
    const { starts, ends, sites, counts } = hit.band.blocks;
    const [site, merged] = [sites[hit.index], counts[hit.index]];
    const [, role, args] = this.sites[site];
    const length = ends[hit.index] - starts[hit.index];
    const name =
      merged > 1 ? `${count(merged)} slices, mostly ${this.names[site]}` : this.names[site];
    return [
      h("b", "", name),
      facts([
        ["duration", length > 0 && duration(length)],
        ["start", moment(starts[hit.index], length / 100, this.span)],
        ["type", ROLE_NAMES[role] ?? role],
      ]),
      merged <= 1 && args.length > 0 && h("div", "arguments", facts(args)),
    ];
  };
}

/** @type {(data: RunData) => HTMLElement} */
export function timelineCard({ timeline, names }) {
  if (!timeline) return card("Timeline", [], unrecorded("each call", "trace"));
  const nameOf = new Map(names);
  const view = new TimelineView(timeline, nameOf);
  const chip = button("", "Clear the selection", () => select(null));
  chip.className = "chip";
  chip.hidden = true;
  onSelection(() => {
    const label = selection();
    chip.hidden = label === null;
    chip.textContent = `✕ ${nameOf.get(label ?? "") ?? label}`;
  });
  const controls = h(
    "span",
    "buttons",
    button("−", "Zoom out", () => view.zoom(1 / 2)),
    button("+", "Zoom in", () => view.zoom(2)),
    button("Fit", "Show the whole run", () => view.show(0, view.span)),
  );
  const key = (/** @type {string} */ keys) => keys.split(" ").map((name) => h("kbd", "", name));
  const help = h("p", "note wide", "Click, then: wheel or ", key("W S"), " zoom · drag or ", [
    ...key("A D"),
    " pan · ",
    ...key("F"),
    " frame a slice · ",
    ...key("N P"),
    " next and previous call · ",
    ...key("0"),
    " fit",
  ]);
  const { slices, resolution_ns, hidden, has_dropped_arguments } = timeline;
  const merged = `To keep this page small, slices within ${duration(resolution_ns)} of each other are merged, of ${count(slices)} in all. The tables are exact. For every slice, cut a window with granum export --from and --to.`;
  return card(
    "Timeline",
    [chip, view.readout, controls],
    view.scroller,
    view.tooltip,
    view.details,
    view.isTall && note("More tracks lie below: scroll, or drag up."),
    help,
    resolution_ns > 0 && note(merged),
    has_dropped_arguments &&
      note("Later slices show no arguments, for lack of room. To see them, export a window."),
    hidden > 0 && note(`Not drawn, as their tracks are too deep: ${counted(hidden, "slice")}.`),
  );
}
