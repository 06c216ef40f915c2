// The page of `granum view`.

import { h, pageData, showPage, warningList } from "./dom.js";
import { kernelsCard, othersCard, regionsCard } from "./kernels.js";
import { assignColours, select } from "./labels.js";
import { memoryCard, ranksCard, tuningCard } from "./resources.js";
import { detailsCard, findingsCard, summaryCard } from "./summary.js";
import { timelineCard } from "./timeline.js";

/** @type {(data: import("./data").RunData) => void} */
function showRun(data) {
  const { report } = data;
  assignColours(report);
  showPage(
    report.program || "Trace",
    report.source,
    ["Timeline", "Kernels", ...(report.ranks ? ["Ranks"] : []), "Regions", "Memory", "Tuning"],
    warningList(report.warnings),
    h("div", "pair lead", summaryCard(report), findingsCard(report)),
    timelineCard(data),
    kernelsCard(report),
    ranksCard(report),
    h(
      "div",
      "pair",
      regionsCard(report),
      h("div", "stack", memoryCard(report), othersCard(report)),
    ),
    tuningCard(report),
    detailsCard(report),
  );
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") select(null);
  });
}

showRun(/** @type {import("./data").RunData} */ (pageData()));
