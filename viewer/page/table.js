// A table that sorts by its headings, and shows its rows a batch at a time.

import { button, h } from "./dom.js";
import { count } from "./format.js";

/** @import { Child } from "./dom.js" */

/**
 * A column with no value in any row is left out.
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => number | string | null | undefined} value What it sorts by.
 * @property {(row: T) => Child | Child[]} [cell] What it shows, if not the value.
 * @property {string} [style] Its cells' class.
 */

/** @type {<T>(title: string, value: (row: T) => number | null | undefined, show: (value: number) => string, style?: string) => Column<T>} */
export const numeric = (title, value, show, style = "") => ({
  title,
  value,
  style: `number ${style}`,
  cell: (row) => {
    const number = value(row);
    return typeof number === "number" && show(number);
  },
});

/** @template T */
export class Table {
  element = h("div", "table");
  /** @type {(row: T) => boolean} */
  #passes = () => true;
  #limit;
  /** @type {{ column: Column<T>, sign: number } | undefined} */
  #order;
  #head = h("tr");
  #body = h("tbody");
  #foot = h("div", "more");
  #columns;
  #rows;
  #decorate;

  /**
   * @param {Column<T>[]} columns
   * @param {T[]} rows
   * @param {{ batch?: number, fixedOrder?: boolean, decorate?: (element: HTMLElement, row: T) => void }} options
   */
  constructor(columns, rows, { batch = 50, fixedOrder = false, decorate = () => {} } = {}) {
    this.#columns = columns.filter(({ value }) =>
      rows.some((row) => (value(row) ?? null) !== null),
    );
    this.#rows = rows;
    this.#limit = batch;
    this.#decorate = decorate;
    for (const column of this.#columns) {
      const heading = h("th", column.style ?? "");
      const sort = () => this.#sortBy(column, heading);
      heading.append(
        fixedOrder ? column.title : button(column.title, `Sort by ${column.title}`, sort),
      );
      this.#head.append(heading);
    }
    this.element.append(h("table", "", h("thead", "", this.#head), this.#body), this.#foot);
    this.#render();
  }

  /** @param {(row: T) => boolean} passes */
  filter(passes) {
    this.#passes = passes;
    this.#render();
  }

  /**
   * A box that keeps the rows whose text holds every word typed in it. `/` goes to it.
   * @param {(row: T) => string} text
   * @returns {HTMLElement}
   */
  searchBox(text) {
    const box = h("input", { type: "search", placeholder: "Search (/)", "aria-label": "Search" });
    box.addEventListener("input", () => {
      const words = box.value.toLowerCase().split(/\s+/);
      this.filter((row) => words.every((word) => text(row).toLowerCase().includes(word)));
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === box) return;
      event.preventDefault();
      box.focus();
    });
    return box;
  }

  /**
   * @param {Column<T>} column
   * @param {HTMLElement} heading
   */
  #sortBy(column, heading) {
    const isText = this.#rows.some((row) => typeof column.value(row) === "string");
    const sign = this.#order?.column === column ? -this.#order.sign : isText ? 1 : -1;
    this.#order = { column, sign };
    for (const other of this.#head.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    this.#render();
  }

  #render() {
    const rows = this.#rows.filter(this.#passes);
    if (this.#order) {
      const { column, sign } = this.#order;
      const key = (/** @type {T} */ row) => column.value(row) ?? -Infinity;
      rows.sort((a, b) => sign * (Number(key(a) > key(b)) - Number(key(a) < key(b))));
    }
    this.#body.replaceChildren(...rows.slice(0, this.#limit).map((row) => this.#line(row)));
    const more = button(`Show more of ${count(rows.length)}`, "Show more rows", () => {
      this.#limit *= 4;
      this.#render();
    });
    const foot = rows.length > this.#limit ? [more] : rows.length === 0 ? ["Nothing matches."] : [];
    this.#foot.replaceChildren(...foot);
  }

  /**
   * @param {T} row
   * @returns {HTMLElement}
   */
  #line(row) {
    const cells = this.#columns.map(({ value, cell, style }) =>
      h("td", style ?? "", cell ? cell(row) : String(value(row) ?? "")),
    );
    const line = h("tr", "", cells);
    this.#decorate(line, row);
    return line;
  }
}
