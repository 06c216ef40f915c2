// The rows of the timeline, as columns of numbers.

/** @import { Counter, Timeline } from "./data" */

export const ROW_HEIGHT = 20;
export const AXIS_HEIGHT = 24;
const COUNTER_HEIGHT = 22;
const TRACK_GAP = 7;

/**
 * The first index in `from..to` for which `isPast` holds, or `to`. It must hold from there on.
 * @type {(from: number, to: number, isPast: (index: number) => boolean) => number}
 */
export function bisect(from, to, isPast) {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Slices, or blocks of merged ones, in order and without overlap. */
export class Blocks {
  /** @param {string} encoded As `src/timeline/row.rs` writes it. */
  constructor(encoded) {
    const text = atob(encoded);
    let at = 0;
    const next = () => {
      let number = 0;
      for (let scale = 1; ; scale *= 128) {
        const byte = text.charCodeAt(at++);
        number += (byte & 127) * scale;
        if (!(byte & 128)) return number;
      }
    };
    this.length = next();
    this.starts = new Float64Array(this.length);
    this.ends = new Float64Array(this.length);
    this.sites = new Uint32Array(this.length);
    this.counts = new Uint32Array(this.length);
    /** The time that the slices before each index cover. */
    this.busyBefore = new Float64Array(this.length + 1);
    for (let index = 0, time = 0; index < this.length; index++) {
      this.starts[index] = time + next();
      time = this.starts[index] + next();
      this.ends[index] = time;
      const site = next();
      const isMerged = site & 1;
      this.sites[index] = site >>> 1;
      this.counts[index] = isMerged ? next() : 1;
      const busy = isMerged ? next() : time - this.starts[index];
      this.busyBefore[index + 1] = this.busyBefore[index] + busy;
    }
  }

  /**
   * @param {number} time
   * @returns {number} The first block that ends at `time` or later.
   */
  firstFrom(time) {
    return bisect(0, this.length, (index) => this.ends[index] >= time);
  }

  /**
   * @param {Uint8Array} wanted A flag for each site.
   * @param {number} from
   * @param {number} until The index at which to give up, which may lie before `from`.
   * @returns {number} The nearest block of a wanted site, or -1.
   */
  nearest(wanted, from, until) {
    const [sites, step] = [this.sites, Math.sign(until - from)];
    for (let index = from; index !== until; index += step) {
      if (wanted[sites[index]]) return index;
    }
    return -1;
  }
}

/**
 * A strip across the timeline: a process's heading, a row of slices, or a counter.
 * @typedef {object} Band
 * @property {number} top
 * @property {number} height
 * @property {string} title Shown on the first band of a track.
 * @property {string} track
 * @property {Blocks} [blocks]
 * @property {Counter} [counter]
 */

/** @type {(timeline: Timeline) => Band[]} */
export function layOut(timeline) {
  /** @type {Band[]} */
  const bands = [];
  let top = AXIS_HEIGHT + TRACK_GAP;
  const add = (/** @type {Omit<Band, "top">} */ band, /** @type {number} */ gap) => {
    bands.push({ ...band, top });
    top += band.height + gap;
  };
  const processes = Map.groupBy([...timeline.tracks, ...timeline.counters], (item) => item.process);
  for (const [process, items] of processes) {
    if (processes.size > 1) add({ height: ROW_HEIGHT - 2, title: process, track: process }, 2);
    for (const item of items) {
      if ("rows" in item) {
        item.rows.forEach((row, depth) => {
          const band = { height: ROW_HEIGHT, title: depth ? "" : item.name, track: item.name };
          add({ ...band, blocks: new Blocks(row) }, depth === item.rows.length - 1 ? TRACK_GAP : 0);
        });
      } else {
        const title = item.quantity === "bytes" ? item.name : `${item.name} ${item.quantity}`;
        add({ height: COUNTER_HEIGHT, title, track: title, counter: item }, TRACK_GAP);
      }
    }
  }
  return bands;
}
