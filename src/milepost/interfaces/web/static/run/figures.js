// The figures of a result: how each stands, how it was worked out, and the rows behind it.
import { action, button, dialog, fill, h, lazyDetails, rendered } from "../dom.js";
import { chip } from "../format.js";
import { get } from "../http.js";
import { language, said, t } from "../language.js";

const MOST_LISTED_AT_ONCE = 60;
const ORIGINS = {
  code: t("From the output of code"),
  input: t("From an input"),
  page: t("From a fetched page"),
  goal: t("From the request"),
  none: t("No source was found for it. Check it before you rely on it."),
};
const STANDINGS = { confirmed: ["good", t("Confirmed")], disputed: ["bad", t("Disputed")], unchecked: ["warn", t("Unchecked")] };

export const figureButton = ({ id, text, standing, other }) => h(`button.fig.${standing}`, { type: "button", "data-figure": id, "data-other": other || null }, text);
const inItsWords = ({ before, after }, figure) => (before || after) && h("p.around", before, figure, after);
const sentence = (pieces) => (pieces.length > 1 ? h("p.around", pieces.map((each) => (each.id ? figureButton(each) : each))) : figureButton(pieces[0]));

/** It opens by itself only if it holds a doubt. */
export function figureList({ path, seq, count, disputed, unchecked, in_place }, view, mayOpen) {
  const load = async () => {
    const sentences = await get(`${view.base}/figures/${seq}?file=${encodeURIComponent(path)}`);
    return [labelled(h(".listed", sentences.map(sentence))), in_place && h("a.note", { href: view.link(path) }, t("See them in the file"))];
  };
  const title = [
    h("b", path),
    h("small", t("Figures: {0}", count)),
    disputed > 0 && chip("bad", t("Disputed: {0}", disputed)),
    unchecked > 0 && chip("warn", t("Unchecked: {0}", unchecked)),
  ];
  const element = lazyDetails(title, load);
  element.classList.add("figures");
  element.open = mayOpen && disputed + unchecked > 0 && count <= MOST_LISTED_AT_ONCE;
  return element;
}

/** Says in words what a figure's colour says. */
export function labelled(element) {
  for (const standing of ["disputed", "unchecked"]) {
    for (const figure of element.querySelectorAll(`.fig.${standing}`)) {
      figure.title = figure.dataset.other ? t("Disputed: a second calculation gives {0}", figure.dataset.other) : STANDINGS[standing][1];
    }
  }
  return element;
}

/** One listener serves all of a page's figures, and another those in the frame of an HTML file. */
export function watchFigures(page, view, signal) {
  let wanted;
  const show = action(async () => {
    const id = wanted;
    const figure = await get(`${view.base}/figures/${id}`);
    if (!signal.aborted && !document.querySelector("dialog[open]")) explain(figure, `${view.base}/figures/${id}`, view);
  });
  page.addEventListener("click", (event) => {
    const id = event.target.closest("[data-figure]")?.dataset.figure;
    if (!id) return;
    event.preventDefault();
    wanted = id;
    show();
  });
  // The file's own scripts can send this too, so it counts only while the reader is in that frame.
  const onMessage = ({ source, data }) => {
    const frame = page.querySelector(".preview iframe");
    if (source !== frame?.contentWindow || document.activeElement !== frame || !navigator.userActivation.isActive) return;
    if (typeof data?.figure !== "string" || !/^\d+\/\d+$/.test(data.figure)) return;
    wanted = data.figure;
    show();
  };
  addEventListener("message", onMessage, { signal });
}

function explain(figure, address, view) {
  const { text, standing, other, origin, where, account, excerpt_html, code_html } = figure;
  const isLink = origin === "page" && /^https?:\/\//.test(where);
  const place = isLink ? h("a", { href: where, target: "_blank", rel: "noreferrer" }, where) : !said(account) && h("span.muted", where);
  const reading = (title, value) => h("div", h("small", title), h("b", value));
  const excerpt = excerpt_html && rendered(excerpt_html);
  const isComputed = origin === "code";
  const content = h(
    ".source.stack",
    inItsWords(figure, h("b", text)),
    STANDINGS[standing] && chip(...STANDINGS[standing]),
    other && h(".readings", reading(t("The result says"), text), reading(t("A second calculation gives"), other)),
    h("p.account", said(account) ?? ORIGINS[origin], " ", place),
    !isComputed && excerpt,
    figure.input && rowsBehind(figure, address, view),
    isComputed && (excerpt || code_html) && h("details", h("summary", t("The code")), h(".stack.tight", excerpt, code_html && rendered(code_html))),
  );
  dialog(text, content);
}

function rowsBehind({ input, has_rows }, address, view) {
  const open = h("a.button", { href: view.link(input.file), onclick: () => element.closest("dialog").close() }, t("Open {0}", input.file));
  const show = async () => {
    const { columns, rows, total } = await get(`${address}/rows`);
    const line = (row) => h("tr", row.map((cell, at) => h("td", { "data-column": columns[at] }, cell)));
    const table = h("table", h("thead", h("tr", columns.map((name) => h("th", { scope: "col" }, name)))), h("tbody", rows.map(line)));
    const all = total.toLocaleString(language);
    const caption = [input.file, input.sheet, rows.length < total ? t("The first {0} of {1} rows", rows.length, all) : t("Rows: {0}", all)];
    const download = h("a.button", { href: `${address}/rows.xlsx`, download: true }, t("Download the rows"));
    const sheet = h(".rows", { tabindex: 0, role: "region", "aria-label": t("The rows behind this figure") }, table);
    fill(element, h(".row.wrap.between", h("small", caption.filter(Boolean).join(" · ")), download), sheet);
    sheet.classList.toggle("too-wide", sheet.scrollWidth > sheet.clientWidth);
    sheet.focus({ preventScroll: true });
  };
  const element = h(".stack.tight", h(".row.wrap", has_rows && button(t("Show the rows"), show, "primary"), open));
  return element;
}
