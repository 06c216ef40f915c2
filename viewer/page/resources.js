// The sections for memory, tuning and ranks.

import { stepArea, withAxes } from "./charts.js";
import { card, facts, h, meter, note, svg, unrecorded } from "./dom.js";
import { bytes, count, counted, duration, greatest, plain, times } from "./format.js";
import { colourOf, labelled, selectable } from "./labels.js";
import { numeric, Table } from "./table.js";

/** @import { Allocations, Process, Report, MemorySpace, Tuning } from "./data" */
/** @import { Column } from "./table.js" */

/** @type {Column<Allocations>[]} */
const ALLOCATION_COLUMNS = [
  { title: "Held at the peak", style: "name", value: (row) => row.label || "(unlabelled)" },
  { title: "Region", style: "quiet", value: (row) => row.region.join(" › ") || null },
  numeric("Count", (row) => row.count, count),
  numeric("Size", (row) => row.bytes, bytes),
];

/** @type {(space: MemorySpace, wall: number) => HTMLElement} */
function memorySpace(space, wall) {
  const rank = space.rank === null ? "" : ` on rank ${space.rank}`;
  const remark = `peak ${bytes(space.peak_bytes)}${rank}, ${bytes(space.live_bytes)} held at the end`;
  const end = Math.max(1, wall, space.history.at(-1)?.[0] ?? 0);
  const plot = stepArea(space.history, end, space.peak_bytes);
  return h(
    "article",
    "",
    h("h3", "", space.name, h("span", "aside", remark)),
    withAxes(plot, [bytes(space.peak_bytes), "0"], ["0", duration(end / 2), duration(end)]),
    space.at_peak.length > 0 && new Table(ALLOCATION_COLUMNS, space.at_peak, { batch: 5 }).element,
  );
}

/** @type {(report: Report) => HTMLElement} */
export function memoryCard({ memory, wall_ns }) {
  if (!memory) return card("Memory", [], unrecorded("allocations", "memory"));
  if (memory.length === 0) return card("Memory", [], note("The program allocated no view."));
  return card(
    "Memory",
    [],
    memory.map((space) => memorySpace(space, wall_ns)),
  );
}

/**
 * Each trial in order. Times get a logarithmic scale, since a bad shape can be ten times slower.
 * @type {(tuning: Tuning) => HTMLElement}
 */
function trialChart({ trials, judge, label, choice, default: standard }) {
  const show = judge === "time" ? duration : plain;
  const scale = judge === "time" ? Math.log1p : (/** @type {number} */ figure) => figure;
  const figures = trials.map(([, figure]) => figure).sort((a, b) => a - b);
  const [low, high] = [figures[0], figures[figures.length - 1]];
  const dots = trials.map(([setting, figure], index) => {
    const height = (scale(figure) - scale(low)) / (scale(high) - scale(low)) || 0;
    const role = setting === choice ? "choice" : setting === standard ? "default" : "other";
    const place = { cx: `${(100 * (index + 0.5)) / trials.length}%`, cy: `${94 - 88 * height}%` };
    return svg(
      "circle",
      { ...place, r: 3.5, class: role },
      svg("title", {}, `${setting}: ${show(figure)}`),
    );
  });
  const key = (/** @type {string} */ role) => h("span", `key ${role}`, role);
  const legend = h("span", "", key("choice"), choice !== standard && key("default"), key("other"));
  const ticks = ["trial 1", legend, count(trials.length)];
  const chart = withAxes(svg("svg", {}, dots), [show(high), show(low)], ticks);
  chart.style.setProperty("--choice", colourOf({ label }));
  return chart;
}

/** @type {(tuning: Tuning) => HTMLElement} */
function tunedKernel(tuning) {
  const { gain, trials, candidates } = tuning;
  const isDefault = tuning.choice === tuning.default;
  const search = `: ${counted(trials.length, "trial")}, ${counted(candidates, "candidate")}`;
  const badge = isDefault
    ? h("span", "badge", "default kept")
    : gain && h("span", "badge faster", times(gain));
  const body = [
    h("h3", "", labelled(tuning), badge || false),
    trialChart(tuning),
    facts([
      ["Choice", h("code", "", tuning.choice)],
      ["Default", !isDefault && h("code", "", tuning.default)],
      ["Outcome", tuning.explanation + search],
      ["For", tuning.context],
    ]),
  ];
  return selectable(h("article", "", body), tuning);
}

/** @type {Column<Tuning>[]} */
const UNTRIED_COLUMNS = [
  { title: "No search in this run", style: "name", value: (row) => row.name, cell: labelled },
  { title: "Outcome", value: (row) => row.explanation },
  { title: "Choice", value: (row) => row.choice, cell: (row) => h("code", "", row.choice) },
  numeric("Gain", (row) => row.gain, times),
  { title: "For", style: "quiet wide", value: (row) => row.context },
];

/** @type {(report: Report) => HTMLElement} */
export function tuningCard({ tuning }) {
  if (!tuning) return card("Tuning", [], unrecorded("trials and choices", "tune"));
  if (tuning.length === 0)
    return card("Tuning", [], note("No kernel left its shape to the tuner."));
  const { tried = [], untried = [] } = Object.groupBy(tuning, ({ trials, candidates }) =>
    trials.length > 0 && candidates > 0 ? "tried" : "untried",
  );
  return card(
    "Tuning",
    [],
    tried.length > 0 && h("div", "tiles", tried.map(tunedKernel)),
    untried.length > 0 && new Table(UNTRIED_COLUMNS, untried, { decorate: selectable }).element,
  );
}

/** @type {(report: Report) => HTMLElement | false} */
export function ranksCard({ processes, ranks }) {
  if (processes.length < 2) return false;
  const most = greatest(processes, (process) => process.kernel_ns);
  const isSlowest = (/** @type {Process} */ row) => row.rank === ranks?.kernel_time.slowest;
  /** @type {Column<Process>[]} */
  const columns = [
    numeric("Rank", (row) => row.rank, String),
    { title: "Host", value: (row) => row.host, style: "quiet wide" },
    numeric("Process", (row) => row.pid, String, "quiet wide"),
    { title: "State", value: (row) => (row.finished ? null : "not finished") },
    numeric("Wall", (row) => row.wall_ns, duration),
    numeric("In kernels", (row) => row.kernel_ns, duration),
    {
      title: "Kernel time",
      style: "name",
      value: (row) => row.kernel_ns,
      cell: (row) =>
        meter(row.kernel_ns / most || 0, isSlowest(row) ? "var(--accent)" : "var(--faint)"),
    },
  ];
  const { min_ns = 0, mean_ns = 0, max_ns = 0, slowest = 0 } = ranks?.kernel_time ?? {};
  const [min, mean, max] = [min_ns, mean_ns, max_ns].map(duration);
  const remark = `kernel time: min ${min}, mean ${mean}, max ${max} on rank ${slowest}`;
  const table = new Table(columns, processes, { batch: 16 }).element;
  return card(ranks ? "Ranks" : "Processes", [ranks && h("span", "aside", remark)], table);
}
