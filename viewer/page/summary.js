// The first screen: the headline figures, the longest kernels, and the findings.

import { card, facts, h, meter, note, stat, unrecorded } from "./dom.js";
import { bytes, count, counted, duration, percent, times, total } from "./format.js";
import { colourOf, labelled, selectable } from "./labels.js";

/** @import { Finding, Report, Row } from "./data" */

const TOP_KERNELS = 5;
const ADAPTER = "granum.adapter";

/** @type {(report: Report) => HTMLElement[]} */
function headlineStats(report) {
  const { ranks, kernels, processes, compiling } = report;
  const isGranum = report.program !== "";
  const many = ranks ? counted(ranks.present, "rank") : `${processes.length} processes`;
  const state = !report.finished ? "not finished" : processes.length > 1 ? many : "";
  const calls = count(total(kernels, (row) => row.calls));
  const tuned = report.tuning?.find(({ gain }) => (gain ?? 0) > 1);
  const [space] = (report.memory ?? []).toSorted((a, b) => b.peak_bytes - a.peak_bytes);
  return [
    stat("Wall time", duration(report.wall_ns), state),
    report.cpu_ns !== null && stat("CPU time", duration(report.cpu_ns), "of all threads"),
    isGranum && stat("In kernels", percent(report.kernel_share), "of wall time"),
    compiling &&
      stat("Compiling", duration(compiling.total_ns), `${percent(compiling.share)} of wall time`),
    stat("Calls", calls, counted(kernels.length, isGranum ? "kernel" : "name")),
    space && stat("Peak memory", bytes(space.peak_bytes), space.name),
    tuned && stat("Tuning gain", times(tuned.gain ?? 1), tuned.name),
  ].filter((element) => element instanceof HTMLElement);
}

/** @type {(row: Row) => HTMLElement} */
const topKernel = (row) =>
  selectable(
    h(
      "li",
      "",
      labelled(row),
      meter(row.share, colourOf(row)),
      h("span", "number", duration(row.total_ns)),
      h("span", "number quiet", percent(row.share)),
    ),
    row,
  );

/** @type {(report: Report) => string} */
function hardwareLine({ hardware, metadata, threads }) {
  const pool = threads !== null && counted(threads, "thread");
  return [metadata[ADAPTER], hardware.cpu, pool].filter(Boolean).join(" · ");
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

/** @type {(checks: Report["checks"]) => string} */
const subjects = (checks) => new Intl.ListFormat("en").format(checks.map(({ subject }) => subject));

/** @type {(report: Report) => HTMLElement} */
export function findingsCard({ findings, checks }) {
  if (checks.length === 0) {
    return card(
      "Findings",
      [],
      note("Another program's trace does not say which slices are kernels, so it has no findings."),
    );
  }
  const open = checks.filter(({ kind }) => findings.every((finding) => finding.kind !== kind));
  const done = open.filter(({ skipped }) => skipped === null);
  const left = open.filter(({ skipped }) => skipped !== null);
  const clear =
    findings.length === 0 &&
    done.length > 0 &&
    h(
      "li",
      "clear",
      h("h3", "", left.length === 0 ? "Nothing stands out" : "Nothing in what was checked"),
      note(`Checked for ${subjects(done)}.`),
    );
  const skipped = [...Map.groupBy(left, (check) => check.skipped)].map(([reason, group]) =>
    h("li", "skipped", note(h("b", "", "Not checked: "), `${subjects(group)}. ${reason}`)),
  );
  const tally = findings.length > 0 && h("span", "aside", counted(findings.length, "finding"));
  return card("Findings", [tally], h("ul", "findings", findings.map(findingItem), clear, skipped));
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
      ["Runs at once", hardware.threads > 0 && count(hardware.threads)],
      ["System", `${hardware.os} ${hardware.arch}`.trim()],
      ...Object.entries(metadata),
    ]),
  );
}
