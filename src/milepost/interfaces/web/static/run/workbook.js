// A workbook as a grid. Rows are drawn as they are scrolled to, and the bar above shows the chosen cell's formula.
import { button, fill, h, sidewaysHint } from "../dom.js";
import { t } from "../language.js";
import { figureButton, labelled } from "./figures.js";

const ROWS_AT_ONCE = 200;

export function workbook({ sheets, total }) {
  const body = h(".stack.tight");
  const tabs = sheets.map((sheet, at) => button(sheet.hidden ? t("{0} (hidden)", sheet.name) : sheet.name, () => show(at), "quiet"));
  function show(chosen) {
    tabs.forEach((tab, at) => (tab.ariaPressed = at === chosen));
    fill(body, grid(sheets[chosen]));
  }
  if (sheets.length) show(Math.max(0, sheets.findIndex((sheet) => !sheet.hidden)));
  const more = total > sheets.length && h("p.banner", t("Only the first {0} of {1} sheets are shown. Download for the rest.", sheets.length, total));
  return [more, h(".row.wrap.sheet-tabs", tabs), body];
}

const letters = (column) => (column ? letters(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26)) : "");
const upTo = (first, last) => Array.from({ length: Math.max(0, last - first + 1) }, (_, at) => first + at);

function grid({ name, cells, merged, cut }) {
  const [height, width] = ["row", "column"].map((side) => cells.reduce((most, cell) => Math.max(most, cell[side]), 0));
  const byAddress = new Map(cells.map((cell) => [letters(cell.column) + cell.row, cell]));
  const bar = h("p.formula.mono.clip", { role: "status" });
  const rows = h("tbody");

  function row(number) {
    const spans = merged.filter(([top, , bottom]) => top <= number && number <= bottom);
    const cellAt = (column) => {
      const [top, left, bottom, right] = spans.find((span) => span[1] <= column && column <= span[3]) ?? [number, column, number, column];
      if (top !== number || left !== column) return null;
      const address = letters(column) + number;
      const span = { rowSpan: Math.min(bottom, height) - top + 1, colSpan: Math.min(right, width) - left + 1 };
      return Object.assign(drawn(byAddress.get(address), address, bar), span);
    };
    return h("tr", h("th", { scope: "row" }, `${number}`), upTo(1, width).map(cellAt));
  }

  const nearTheEnd = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && extend());
  function extend() {
    nearTheEnd.disconnect();
    rows.append(...upTo(rows.children.length + 1, Math.min(height, rows.children.length + ROWS_AT_ONCE)).map(row));
    labelled(rows);
    if (rows.children.length < height) nearTheEnd.observe(rows.lastChild);
  }
  extend();
  const head = h("thead", h("tr", h("td"), upTo(1, width).map((column) => h("th", { scope: "col" }, letters(column)))));
  const box = h(".grid-sheet", { tabindex: 0, role: "region", "aria-label": name }, h("table", head, rows));
  return [bar, sidewaysHint(box), box, cut && h("p.note", t("Only the start is shown. Download for the rest."))];
}

function drawn(cell, address, bar) {
  if (!cell) return h("td");
  const { text, formula, figure, number, bold, fill: background, color } = cell;
  const choose = () => fill(bar, h("b", address), " ", formula ?? text);
  const element = h("td", { title: formula, tabindex: formula && 0, onclick: choose, onfocusin: choose }, figure ? figureButton({ ...figure, text }) : text);
  element.classList.toggle("amount", Boolean(number));
  element.classList.toggle("calculated", Boolean(formula));
  const isDark = background && parseInt(background.slice(2, 4), 16) < 128;
  Object.assign(element.style, { fontWeight: bold ? 700 : "", backgroundColor: background ? `#${background}` : "", color: color ? `#${color}` : isDark ? "#fff" : "" });
  return element;
}
