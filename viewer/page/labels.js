// What every section shares about a label: its colour, and whether it is the selected one.

import { h } from "./dom.js";

/** @import { Report } from "./data" */

/** Light enough for dark text, and distinct on both themes. */
const PALETTE = [
  "#5b9df9",
  "#f6a04d",
  "#46c393",
  "#c08cf5",
  "#f4788f",
  "#45c4dc",
  "#e2c445",
  "#9bbf4f",
  "#9199f7",
  "#d9a080",
];
/** Greys, so that regions stay behind their kernels, and neighbours still differ. */
const REGION_PALETTE = ["#aab5c5", "#c9d0db", "#b7b2cb", "#a5bcc2"];

/** @type {Map<string, string>} */
const colours = new Map();
/** @type {Map<string, string>} */
const regionColours = new Map();
/** @type {((label: string | null) => void)[]} */
const selectionListeners = [];
/** @type {string | null} */
let selectedLabel = null;

/**
 * Gives the longest kernels the first colours.
 * @type {(report: Report) => void}
 */
export function assignColours(report) {
  for (const row of [...report.kernels, ...report.regions]) colourOf(row);
}

/** @type {(row: { label: string, kind?: string }) => string} */
export function colourOf({ label, kind }) {
  const [given, palette] = kind === "region" ? [regionColours, REGION_PALETTE] : [colours, PALETTE];
  const colour = given.get(label) ?? palette[given.size % palette.length];
  given.set(label, colour);
  return colour;
}

/** @type {(row: { label: string, name: string, kind?: string }) => HTMLElement} */
export const labelled = (row) =>
  h(
    "span",
    { class: "label", title: row.label },
    h("i", { style: `background:${colourOf(row)}` }),
    h("bdi", "", row.name),
  );

/** @type {() => string | null} */
export const selection = () => selectedLabel;

/** @type {(listener: (label: string | null) => void) => void} */
export function onSelection(listener) {
  selectionListeners.push(listener);
}

/** @type {(label: string | null) => void} */
export function select(label) {
  selectedLabel = label;
  for (const element of document.querySelectorAll("[data-label]")) {
    element.classList.toggle("selected", element.getAttribute("data-label") === label);
  }
  for (const listener of selectionListeners) listener(label);
}

/**
 * Lets a click or Enter on `element` select a label, and marks it while that is selected.
 * @type {(element: HTMLElement, row: { label: string }) => HTMLElement}
 */
export function selectable(element, { label }) {
  const toggle = () => select(label === selectedLabel ? null : label);
  element.dataset.label = label;
  element.tabIndex = 0;
  element.classList.toggle("selected", label === selectedLabel);
  element.addEventListener("click", toggle);
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === element) toggle();
  });
  return element;
}
