// The kernel table, the region tree, and the panel for the selected kernel.

import { histogram, histogramTime, withAxes } from "./charts.js";
import { button, card, facts, h, meter, note, unrecorded } from "./dom.js";
import { bytes, count, duration, greatest, percent, times } from "./format.js";
import { colourOf, labelled, onSelection, selectable } from "./labels.js";
import { numeric, Table } from "./table.js";

/** @import { Report, Row, Times } from "./data" */
/** @import { Column } from "./table.js" */

/** @type {(value: number) => string} */
const rate = (value) => value.toFixed(2);

/** @type {Column<Row>} */
const SHARE_COLUMN = {
  title: "Wall",
  style: "number share",
  value: (row) => row.share,
  cell: (row) => [meter(row.share, colourOf(row)), h("span", "", percent(row.share))],
};

/**
 * The device time of the kernels that were launched inside a row.
 * @type {(row: Row) => number | null}
 */
const launchedInside = (row) => (row.clock === "device" ? null : row.device_ns);

/** @type {Column<Row>[]} */
const KERNEL_COLUMNS = [
  { title: "Kernel", style: "name", value: (row) => row.name.toLowerCase(), cell: labelled },
  {
    title: "Kind",
    style: "quiet wide",
    value: (row) =>
      row.kind === "slice" ? null : [row.kind, row.device].filter(Boolean).join(" · "),
  },
  numeric("Calls", (row) => row.calls, count),
  numeric("Total", (row) => row.total_ns, duration),
  SHARE_COLUMN,
  numeric("Mean", (row) => row.mean_ns, duration, "wide"),
  numeric("Device", launchedInside, duration, "wide"),
  numeric("Compiling", (row) => row.compile_ns, duration, "wide"),
  numeric("GB/s", (row) => row.gb_per_s, rate, "wide"),
  numeric("Imbalance", (row) => row.imbalance, times, "wide"),
  {
    title: "Spread",
    style: "spark wide",
    value: (row) => row.p99_ns / row.p50_ns || 0,
    cell: histogram,
  },
];

const CLOCKS = {
  host: "the host's",
  device: "the device's",
  launch: "the host's, of the launch only",
};

/** @type {(row: Row) => HTMLElement[]} */
function kernelPanel(row) {
  const [{ ranks }, inside] = [row, launchedInside(row)];
  const tallest = count(greatest(row.histogram, (calls) => calls));
  const ticks = [0, 0.5, 1].map((fraction) => duration(histogramTime(row, fraction)));

  return [
    h("h3", "", labelled(row)),
    row.calls > 0 ? withAxes(histogram(row), [tallest, "0"], ticks) : note("No call has ended."),
    facts([
      ["Median", duration(row.p50_ns)],
      ["p90, p99", `${duration(row.p90_ns)}, ${duration(row.p99_ns)}`],
      ["Self", row.self_ns !== row.total_ns && duration(row.self_ns)],
      ["On the device", inside !== null && duration(inside)],
      ["Compiling", row.compile_ns !== null && duration(row.compile_ns)],
      ["Workers busy", row.busy_ns !== null && duration(row.busy_ns)],
      ["GB/s", row.gb_per_s !== null && rate(row.gb_per_s)],
      ["GFLOP/s", row.gflop_per_s !== null && rate(row.gflop_per_s)],
      ["Fastest rank", ranks && duration(ranks.min_ns)],
      ["Mean rank", ranks && duration(ranks.mean_ns)],
      ["Slowest rank", ranks && `${duration(ranks.max_ns)}, rank ${ranks.slowest}`],
      ["Clock", row.clock !== "host" && CLOCKS[row.clock]],
      ["Untimed calls", row.untimed > 0 && count(row.untimed)],
      ["Still open", row.open > 0 && count(row.open)],
      ["Label", row.label !== row.name && h("code", "", row.label)],
    ]),
  ];
}

/** @type {(report: Report) => HTMLElement} */
export function kernelsCard({ kernels, regions, processes }) {
  if (kernels.length === 0) return card("Kernels", [], unrecorded("kernel times", "timer"));
  const table = new Table(KERNEL_COLUMNS, kernels, { batch: 20, decorate: selectable });
  const panel = h("aside", "panel", kernelPanel(kernels[0]));
  onSelection((label) => {
    const rows = [...kernels, ...regions].filter((row) => row.label === label);
    panel.replaceChildren(...(rows.length > 0 ? rows : [kernels[0]]).flatMap(kernelPanel));
  });
  const search = table.searchBox((row) => `${row.name} ${row.label} ${row.kind} ${row.device}`);
  const remark = processes.length > 1 && h("span", "aside", "added up over all processes");
  return card("Kernels", [remark, search], h("div", "split", table.element, panel));
}

/** @type {(report: Report) => HTMLElement} */
export function regionsCard({ tree, wall_ns, processes }) {
  if (tree.length === 0) return card("Regions", [], unrecorded("regions", "timer"));

  const depth = (/** @type {Row | undefined} */ row) => row?.depth ?? 0;
  const parents = new Set(tree.filter((row, index) => depth(tree[index + 1]) > depth(row)));

  // A long tree starts with its light branches folded.
  const onDevice = (/** @type {Row} */ row) => (row.device_ns ?? 0) / wall_ns / processes.length;
  const isLight = (/** @type {Row} */ row) => Math.max(row.share, onDevice(row)) < 0.02;
  const folded = new Set([...parents].filter((row) => tree.length > 12 && isLight(row)));

  const refold = () => {
    let foldedAt = Infinity;
    const shown = tree.filter((other) => {
      if (depth(other) > foldedAt) return false;
      foldedAt = folded.has(other) ? depth(other) : Infinity;
      return true;
    });
    const kept = new Set(shown);
    table.filter((other) => kept.has(other));
  };
  const toggle = (/** @type {Row} */ row) => {
    if (!folded.delete(row)) folded.add(row);
    refold();
  };
  const branch = (/** @type {Row} */ row) => {
    const handle = button(folded.has(row) ? "▸" : "▾", "Fold or unfold", () => toggle(row));
    handle.addEventListener("click", (event) => event.stopPropagation());
    handle.disabled = !parents.has(row);
    const indent = `padding-left:${Math.min(depth(row), 16)}em`;
    return h("span", { class: "branch", style: indent }, handle, labelled(row));
  };
  /** @type {Column<Row>[]} */
  const columns = [
    { title: "Region or kernel", style: "name", value: (row) => row.name, cell: branch },
    numeric("Calls", (row) => row.calls, count, "wide"),
    numeric("Total", (row) => row.total_ns, duration),
    numeric("Device", (row) => row.device_ns, duration),
    numeric("Self", (row) => row.self_ns, duration, "wide"),
    SHARE_COLUMN,
  ];
  const table = new Table(columns, tree, { fixedOrder: true, decorate: selectable });
  refold();
  return card("Regions", [], table.element);
}

/** @typedef {{ name: string, kind: string, times: Partial<Times>, bytes?: number, rate?: number }} Other */

/** @type {(report: Report) => HTMLElement | false} */
export function othersCard({ fences, copies, sections, marks }) {
  /** @type {Other[]} */
  const rows = [
    ...fences.map((row) => ({
      ...row,
      name: row.reason,
      kind: row.for_tool ? "tool's fence" : "fence",
    })),
    ...copies.map((row) => ({
      ...row,
      name: `${row.from} to ${row.to}`,
      kind: row.queued ? "queued copy" : "copy",
      rate: row.queued ? undefined : row.bytes / Math.max(1, row.times.sum_ns),
    })),
    ...sections.map((row) => ({ ...row, name: row.label, kind: "section" })),
    ...marks.map((row) => ({ name: row.label, kind: "mark", times: { count: row.count } })),
  ];
  /** @type {Column<Other>[]} */
  const columns = [
    { title: "Name", style: "name", value: (row) => row.name },
    { title: "Kind", style: "quiet", value: (row) => row.kind },
    numeric("Calls", (row) => row.times.count, count),
    numeric("Total", (row) => row.times.sum_ns, duration),
    numeric("Bytes", (row) => row.bytes, bytes, "wide"),
    numeric("GB/s", (row) => row.rate, rate, "wide"),
  ];
  return rows.length > 0 && card("Copies, fences and marks", [], new Table(columns, rows).element);
}
