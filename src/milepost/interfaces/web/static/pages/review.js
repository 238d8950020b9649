// The rows of a table that was read item by item, the doubtful ones first, each beside the page that it came from.
import { action, button, empty, fill, h, heading, navigate, select } from "../dom.js";
import { chip } from "../format.js";
import { get, post, put } from "../http.js";
import { said, t } from "../language.js";

export default async function review({ match: [, run], signal }) {
  const tables = await get(`/ui/runs/${run}/tables`);
  const table = tables.find(({ id }) => id === new URLSearchParams(location.search).get("table")) ?? tables.at(-1);
  if (!table) return empty(t("Nothing here yet"), t("This run has read no table item by item."));
  const page = new Review(run, table);
  await page.go(0);
  addEventListener("keydown", (event) => page.onKey(event), { signal });
  return page.element;
}

const written = (value) => `${value ?? ""}`;
const inDoubt = (row) => row.why.length > 0 || Object.values(row.cells).some((cell) => cell.doubt);

class Review {
  constructor(run, table) {
    Object.assign(this, { run, table, base: `/ui/runs/${run}/tables/${table.id}`, queue: Promise.resolve() });
    this.list = h("ol.review-rows.card", { "aria-label": t("Rows") });
    this.form = h("form.card.stack", { onsubmit: action(() => this.decide()), oninput: () => this.nameButton() });
    this.source = h("section.card.stack.tight", { "aria-label": t("Source") });
    this.applying = button(t("Work it out again with my changes"), () => this.apply(), "primary");
    this.applying.hidden = !table.unapplied;
    const counts = t("{0}: rows {1}, in doubt {2}", table.path, table.rows, table.doubtful);
    this.element = h(
      ".stack",
      h(".row.between.wrap", heading(t("Review the cells"), counts), h(".row", h("a", { href: `/runs/${run}` }, t("Back to the run")), this.applying)),
      h("small.for-keyboards", t("Enter keeps the row and goes on. Type to correct a cell. Up and Down move between cells, and Page Up and Page Down between rows.")),
      h(".review", this.list, this.form, this.source),
    );
  }

  /** Keys can come faster than the server answers, so moves wait for each other. */
  inTurn(work) {
    const done = this.queue.then(work);
    this.queue = done.catch(() => {});
    return done;
  }

  async go(wanted, { reload = false } = {}) {
    const position = Math.max(0, Math.min(wanted, this.table.rows - 1));
    const sheet = Math.floor(position / this.table.sheet);
    const [rows, pages] = await Promise.all([
      reload || sheet !== this.sheet ? get(`${this.base}/sheets/${sheet}`) : this.rows,
      get(`${this.base}/rows/${position}/pages`),
    ]);
    Object.assign(this, { position, sheet, rows, pages, row: rows[position % this.table.sheet] });
    this.drawList();
    this.drawForm();
  }

  drawList() {
    const first = this.sheet * this.table.sheet;
    const open = (position) => () => this.inTurn(() => this.go(position));
    const standing = (row) => (row.decided ? chip("good", row.decided === "corrected" ? t("Corrected") : t("Accepted")) : inDoubt(row) && chip("warn", t("In doubt")));
    const entry = (row, at) =>
      h("li", h("button.quiet", { type: "button", tabindex: row !== this.row && -1, "aria-current": row === this.row && "true", onclick: action(open(first + at)) }, h("span.figure", `${row.number}`), h("span.clip.grow", row.name), standing(row)));
    const next = first + this.rows.length;
    fill(this.list, first > 0 && h("li", button(t("Earlier rows"), open(first - 1))), this.rows.map(entry), next < this.table.rows && h("li", button(t("Later rows"), open(next))));
    this.list.querySelector("[aria-current]").scrollIntoView({ block: "nearest" });
  }

  drawForm() {
    const { row, table } = this;
    this.inputs = table.columns.map((column) => this.inputFor(column, row.cells[column.name]));
    this.keep = h("button.primary", { type: "submit" }, t("Accept the row"));
    const cell = (input) => {
      const { why, other } = row.cells[input.name];
      const useOther = () => {
        input.value = written(other);
        input.focus();
        this.nameButton();
      };
      const doubt = why && h(".row.between", h("small.doubt", said(why)), other !== null && button(t("Use {0}", written(other)), useOther));
      return h(".stack.tight", h("label.field", h("span", input.name), input), doubt);
    };
    fill(this.form, h("h2", t("Row {0}: {1}", row.number, row.name)), row.why.map((why) => h("p.doubt", said(why))), this.inputs.map(cell), h(".row.end", this.keep));
    const first = this.inputs.find((input) => row.cells[input.name].doubt) ?? this.inputs[0];
    first.autofocus = true;
    this.drawSource(row.cells[first.name]);
    first.focus();
  }

  inputFor({ name, type, choices }, cell) {
    const listed = type === "boolean" ? { true: t("Yes"), false: t("No") } : type !== "array" && choices.length > 0 && Object.fromEntries(choices.map((each) => [each, `${each}`]));
    const input = listed ? select(name, { "": "", ...listed }, written(cell.value)) : h("input", { name, value: written(cell.value), autocomplete: "off" });
    input.classList.toggle("doubtful", Boolean(cell.doubt) && !this.row.decided);
    input.addEventListener("focus", () => {
      input.select?.();
      this.drawSource(cell);
    });
    return input;
  }

  drawSource({ place }) {
    const [number, start, end] = place ?? [1, 0, 0];
    // The server counts characters, where a string counts halves of some.
    const text = [...(this.pages[number - 1] ?? "")];
    const piece = (from, to) => text.slice(from, to).join("");
    const mark = place && h("mark", piece(start, end));
    const original = `/ui/runs/${this.run}/inline/${this.row.name.split("/").map(encodeURIComponent).join("/")}#page=${number}`;
    const shown = h("pre.text", piece(0, start), mark, piece(end));
    const title = this.row.document ? t("Page {0} of {1}", number, Math.max(1, this.pages.length)) : t("Source");
    const isViewable = this.row.document && /\.(pdf|png|jpe?g)$/i.test(this.row.name);
    fill(this.source, h(".row.between", h("h2", title), isViewable && h("a", { href: original, target: "_blank" }, t("Open the original"))), !place && h("small", t("This cell has no passage.")), shown);
    if (mark) requestAnimationFrame(() => (shown.scrollTop = mark.offsetTop - shown.clientHeight / 3));
  }

  changes() {
    const changed = this.inputs.filter((input) => input.value !== written(this.row.cells[input.name].value).replaceAll("\n", ""));
    return Object.fromEntries(changed.map((input) => [input.name, input.value]));
  }

  nameButton() {
    this.keep.textContent = Object.keys(this.changes()).length ? t("Keep the correction") : t("Accept the row");
  }

  decide() {
    const [position, decision] = [this.position, { number: this.row.number, changes: this.changes() }];
    return this.inTurn(async () => {
      await put(`${this.base}/rows/${position}`, decision);
      this.applying.hidden = false;
      await this.go(position + 1, { reload: true });
    });
  }

  async apply() {
    await this.queue;
    navigate(`/runs/${(await post(`${this.base}/apply`)).run}`);
  }

  onKey(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const at = this.inputs.indexOf(event.target);
    const rows = { PageDown: 1, PageUp: -1 }[event.key];
    const cells = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (rows) return action(() => this.inTurn(() => this.go(this.position + rows)))(event);
    if (at < 0 || !(cells || event.key === "Enter")) return;
    event.preventDefault();
    if (cells) this.inputs[at + cells]?.focus();
    else this.form.requestSubmit();
  }
}
