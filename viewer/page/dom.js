// Building blocks of both pages. Text enters the document only as text nodes, never as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @type {<E extends Element>(element: E, attributes: Attributes, children: (Child | Child[])[]) => E} */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * An element, with a string for its class or an object for its attributes.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Attributes} attributes
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function h(tag, attributes = "", ...children) {
  const all = typeof attributes !== "string" ? attributes : attributes ? { class: attributes } : {};
  return filled(document.createElement(tag), all, children);
}

/** @type {(tag: string, attributes: Attributes, ...children: (Child | Child[])[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(text: Child, title: string, action: () => void) => HTMLButtonElement} */
export function button(text, title, action) {
  const element = h("button", { type: "button", title, "aria-label": title }, text);
  element.addEventListener("click", action);
  return element;
}

/** @type {(title: string, tools: Child[], ...body: (Child | Child[])[]) => HTMLElement} */
export const card = (title, tools, ...body) =>
  h(
    "section",
    { class: "card", id: title.toLowerCase().replaceAll(" ", "-") },
    h("header", "", h("h2", "", title), tools),
    ...body,
  );

/** @type {(...text: Child[]) => HTMLElement} */
export const note = (...text) => h("p", "note", text);

/**
 * Says which tool records what a section would show.
 * @type {(what: string, tool: string) => HTMLElement}
 */
export const unrecorded = (what, tool) =>
  note(
    `No data. The ${tool} tool records ${what}: add `,
    h("code", "", tool),
    " to ",
    h("code", "", "GRANUM_TOOLS"),
    ".",
  );

/** @type {(name: string, value: string, remark?: string) => HTMLElement} */
export const stat = (name, value, remark = "") =>
  h(
    "div",
    "stat",
    h("span", "", name),
    h("strong", "", value),
    h("span", { title: remark }, remark),
  );

/** @type {(fraction: number, colour: string) => HTMLElement} */
export const meter = (fraction, colour) =>
  h("span", "meter", h("i", { style: `width:${fraction * 100}%;background:${colour}` }));

/** @type {(pairs: [string, Child][]) => HTMLElement} */
export const facts = (pairs) =>
  h(
    "dl",
    "facts",
    pairs.flatMap(([name, value]) => (value ? [h("dt", "", name), h("dd", "", value)] : [])),
  );

/** @type {(warnings: string[]) => Child} */
export const warningList = (warnings) =>
  warnings.length > 0 &&
  h(
    "ul",
    { id: "warnings" },
    warnings.map((warning) => h("li", "", h("b", "", "Warning: "), warning)),
  );

/** @type {() => unknown} */
export const pageData = () => JSON.parse(document.getElementById("data")?.textContent ?? "");

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** @type {(listener: () => void) => void} */
export function onTheme(listener) {
  darkScheme.addEventListener("change", listener);
  document.addEventListener("theme", listener);
}

/** @type {() => void} */
function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : darkScheme.matches;
  style.colorScheme = isDark ? "light" : "dark";
  document.dispatchEvent(new Event("theme"));
}

/**
 * Fills the page, under a bar with a link to each of the sections in `links`.
 * @type {(title: string, source: string, links: string[], ...body: Child[]) => void}
 */
export function showPage(title, source, links, ...body) {
  document.title = `${title} · Granum`;
  const grain = (/** @type {number} */ x, /** @type {number} */ y, /** @type {number} */ width) =>
    svg("rect", { x, y, width, height: 4, rx: 2 });
  const logo = svg("svg", { viewBox: "0 0 18 16" }, grain(0, 0, 18), grain(0, 6, 7), [
    grain(9, 6, 9),
    grain(9, 12, 5),
  ]);
  const bar = h(
    "header",
    "bar",
    h("span", "brand", logo, "Granum"),
    h("h1", "", title),
    h("span", { class: "source", title: source }, source),
    h(
      "nav",
      "",
      links.map((name) => h("a", { href: `#${name.toLowerCase()}` }, name)),
    ),
    button("◐", "Switch between light and dark", switchTheme),
  );
  document.body.append(bar, h("main", "", body));
}
