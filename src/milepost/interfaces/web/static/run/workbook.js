// A workbook as a grid. Rows are drawn as they are scrolled to, and the bar above shows the chosen cell's formula.
import { button, fill, h, sidewaysHint } from "../dom.js";
import { t } from "../language.js";
import { figureButton, labelled } from "./figures.js";

const ROWS_AT_ONCE = 200;
const USUAL_WIDTH = 9;
const MOST_SPARE_COLUMNS = 12;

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

/** In digits' widths, of which a Chinese character takes two. */
const lengthOf = (text) => text.length + (text.match(/[\u2e80-\ud7a3\uff00-\uff60]/g)?.length ?? 0);

function grid({ name, cells, merged, cut, widths = {} }) {
  const [height, filled] = ["row", "column"].map((side) => cells.reduce((most, cell) => Math.max(most, cell[side]), 0));
  const byAddress = new Map(cells.map((cell) => [letters(cell.column) + cell.row, cell]));
  const mergedIn = (number) => merged.filter(([top, , bottom]) => top <= number && number <= bottom);
  const spanAt = (spans, column) => spans.find((span) => span[1] <= column && column <= span[3]);

  /** The last column that a text covers, as it runs on over the empty cells at its right. */
  function reach({ row, column, text, number, wraps }) {
    const room = (at) => widths[at] ?? USUAL_WIDTH;
    const isEmpty = (at) => at <= filled + MOST_SPARE_COLUMNS && !byAddress.has(letters(at) + row);
    if (number || wraps || !isEmpty(column + 1)) return column;
    let [last, left] = [column, lengthOf(text) - room(column)];
    const spans = left > 0 ? mergedIn(row) : [];
    while (left > 0 && isEmpty(last + 1) && !spanAt(spans, last) && !spanAt(spans, last + 1)) left -= room(++last);
    return last;
  }

  const width = cells.reduce((most, cell) => Math.max(most, reach(cell)), filled);
  const bar = h("p.formula.mono", { role: "status", tabindex: 0 });
  const rows = h("tbody");

  function row(number) {
    const spans = mergedIn(number);
    let covered = 0;
    const cellAt = (column) => {
      const address = letters(column) + number;
      const cell = byAddress.get(address);
      const [top, left, bottom, right] = spanAt(spans, column) ?? [number, column, number, cell ? reach(cell) : column];
      if (top !== number || left !== column || column <= covered) return null;
      covered = right;
      const span = { rowSpan: Math.min(bottom, height) - top + 1, colSpan: Math.min(right, width) - left + 1 };
      return Object.assign(drawn(cell, address, bar, right > left || column in widths), span);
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
  const heading = (column) => {
    const element = h("th", { scope: "col" }, letters(column));
    element.style.minWidth = `${widths[column] ?? USUAL_WIDTH}ch`;
    return element;
  };
  const head = h("thead", h("tr", h("td"), upTo(1, width).map(heading)));
  const box = h(".grid-sheet", { tabindex: 0, role: "region", "aria-label": name }, h("table", head, rows));
  return [bar, sidewaysHint(box), box, cut && h("p.note", t("Only the start is shown. Download for the rest."))];
}

/** A text is `held` to the room that it has. A number never is, since a part of one would be misread. */
function drawn(cell, address, bar, held) {
  if (!cell) return h("td");
  const { text, formula, figure, number, wraps, bold, fill: background, color } = cell;
  const choose = () => fill(bar, h("b", address), " ", formula ?? text);
  const content = figure ? figureButton({ ...figure, text }) : text;
  const element = h("td", { title: formula, tabindex: formula && 0, onclick: choose, onfocusin: choose }, number ? content : h(".text", content));
  element.classList.toggle("held", held);
  element.classList.toggle("wraps", Boolean(wraps));
  element.classList.toggle("amount", Boolean(number));
  element.classList.toggle("calculated", Boolean(formula));
  const isDark = background && parseInt(background.slice(2, 4), 16) < 128;
  Object.assign(element.style, { fontWeight: bold ? 700 : "", backgroundColor: background ? `#${background}` : "", color: color ? `#${color}` : isDark ? "#fff" : "" });
  return element;
}
