// The first screen: the headline figures, the longest kernels, and the findings.

import { card, facts, h, meter, note, stat, unrecorded } from "./dom.js";
import { bytes, count, counted, duration, percent, times, total } from "./format.js";
import { colourOf, labelled, selectable } from "./labels.js";

/** @import { Finding, Report, Row } from "./data" */

const TOP_KERNELS = 5;
const ADAPTER = "granum.adapter";

/** @type {(report: Report) => HTMLElement[]} */
function headlineStats(report) {
  const { ranks, kernels, processes } = report;
  const isGranum = report.program !== "";
  const many = ranks ? counted(ranks.present, "rank") : `${processes.length} processes`;
  const state = !report.finished ? "not finished" : processes.length > 1 ? many : "";
  const calls = count(total(kernels, (row) => row.calls));
  const tuned = report.tuning?.find(({ gain }) => (gain ?? 0) > 1);
  const [space] = (report.memory ?? []).toSorted((a, b) => b.peak_bytes - a.peak_bytes);
  return [
    stat("Wall time", duration(report.wall_ns), state),
    isGranum && stat("In kernels", percent(report.kernel_share), "of wall time"),
    stat("Calls", calls, counted(kernels.length, isGranum ? "kernel" : "name")),
    space && stat("Peak memory", bytes(space.peak_bytes), space.name),
    tuned && stat("Tuning gain", times(tuned.gain ?? 1), tuned.name),
  ].filter((element) => element instanceof HTMLElement);
}

/**
 * Bars follow totals, since shares stop at 100 % where several threads run a kernel at once.
 * @type {(row: Row, index: number, rows: Row[]) => HTMLElement}
 */
const topKernel = (row, _index, [longest]) =>
  selectable(
    h(
      "li",
      "",
      labelled(row),
      meter((longest.share * row.total_ns) / longest.total_ns || 0, colourOf(row)),
      h("span", "number", duration(row.total_ns)),
      h("span", "number quiet", percent(row.share)),
    ),
    row,
  );

/** @type {(report: Report) => string} */
function hardwareLine({ hardware, metadata }) {
  const threads = hardware.threads > 0 && counted(hardware.threads, "thread");
  return [metadata[ADAPTER], hardware.cpu, threads].filter(Boolean).join(" · ");
}

/** @type {(report: Report) => HTMLElement} */
export const summaryCard = (report) =>
  card(
    "Summary",
    [h("span", { class: "aside", title: hardwareLine(report) }, hardwareLine(report))],
    h("div", "stats", headlineStats(report)),
    report.kernels.length === 0
      ? unrecorded("kernel times", "timer")
      : h("ol", "top", report.kernels.slice(0, TOP_KERNELS).map(topKernel)),
  );

/** @type {(finding: Finding) => HTMLElement} */
function findingItem({ label, title, evidence, next_step }) {
  const next = h("p", "", h("b", "", "Next: "), next_step);
  const item = h("li", "", h("h3", "", title), h("p", "quiet", evidence), next);
  return label === null ? item : selectable(item, { label });
}

/** @type {(report: Report) => HTMLElement} */
export function findingsCard({ findings, program, kernels }) {
  if (findings.length > 0) {
    const tally = h("span", "aside", counted(findings.length, "finding"));
    return card("Findings", [tally], h("ul", "findings", findings.map(findingItem)));
  }
  if (!program) {
    return card(
      "Findings",
      [],
      note("Another program's trace does not say which slices are kernels, so it has no findings."),
    );
  }
  const lacksWorkers =
    kernels.some((row) => row.device === "cpu") && kernels.every((row) => row.imbalance === null);
  const clear = h(
    "li",
    "clear",
    h("h3", "", "Nothing stands out"),
    note(
      "Checked for kernels too short to dispatch, imbalance, an idle GPU, copies or fences that dominate, and time outside kernels.",
    ),
    lacksWorkers &&
      note("To check the workers' balance too, set ", h("code", "", "GRANUM_WORKERS=on"), "."),
  );
  return card("Findings", [], h("ul", "findings", clear));
}

/** @type {(report: Report) => HTMLElement} */
export function detailsCard({ source, hardware, metadata, processes }) {
  const hosts = [...new Set(processes.map((process) => process.host))];
  return card(
    "Details",
    [],
    facts([
      ["Read from", source],
      ["Host", hosts.join(", ")],
      ["Processor", hardware.cpu],
      ["System", `${hardware.os} ${hardware.arch}`.trim()],
      ...Object.entries(metadata),
    ]),
  );
}
