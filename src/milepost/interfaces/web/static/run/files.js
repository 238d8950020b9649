// The workspace: a tree, and a preview of one file.
import { button, coalesced, empty, fill, h, lazyDetails, rendered, sidewaysHint } from "../dom.js";
import { size } from "../format.js";
import { get } from "../http.js";
import { said, t } from "../language.js";
import { figureList, labelled } from "./figures.js";

const MOST_IN_FOLDER = 1000;
const MOST_CHANGES_LOGGED = 100;
const MARGIN_OF_A_PAGE = 0.1;

export class Files {
  constructor(view) {
    this.view = view;
    this.tree = h("nav.tree", { "aria-label": t("Files"), onclick: ({ target }) => target.ariaCurrent && this.reveal() });
    this.preview = h(".preview");
    this.element = h(".files.card", this.tree, this.preview);
    this.opened = new Set();
    this.refresh = coalesced(() => this.load().catch((error) => fill(this.preview, empty(t("No preview"), t(error.message)))), 50);
  }

  show(visible, path) {
    this.element.hidden = !visible;
    this.path = path;
    this.isAskedFor = Boolean(path);
    this.shown = null;
    if (visible) fill(this.preview, drawing());
    this.refresh();
  }

  /** The preview is kept, and with it the reader's place, unless its file or a picture in it has changed. */
  changed(paths) {
    const pictured = [...this.preview.querySelectorAll("img[data-file]")].map((image) => image.dataset.file);
    const isPartial = paths.length >= MOST_CHANGES_LOGGED;
    if (isPartial || [this.shown?.path, ...pictured].some((path) => paths.includes(path))) this.shown = null;
    this.refresh();
  }

  async load() {
    if (this.element.hidden) return;
    const { view } = this;
    const all = await get(view.address("files"));
    const stored = all.filter((file) => file.stored);
    const path = this.path ?? (stored.findLast((file) => /^[^/]*\.(md|html|pdf)$/.test(file.path)) ?? stored[0])?.path;
    const folders = Map.groupBy(all, (file) => file.path.slice(0, file.path.lastIndexOf("/") + 1));
    const hadFocus = this.tree.contains(document.activeElement);
    const archive = h("a.button", { href: view.address("archive"), download: true }, t("Download all"));
    fill(this.tree, all.length > 0 && archive, this.branch(folders, "", path));
    if (hadFocus) this.tree.querySelector("[aria-current]")?.focus();

    const file = stored.find((candidate) => candidate.path === path);
    if (file && this.shown?.path === path && this.shown.at === view.at) return;
    this.shown = file && { path, at: view.at };
    if (!file) return fill(this.preview, all.length ? empty(t("Choose a file")) : empty(t("No files yet"), t("What the run makes appears here.")));
    const download = h("a.button", { href: view.address("files", path), download: true }, t("Download"));
    const head = h(".row", h("b.clip", path), h("small.grow", size(file.size)), download);
    const loading = drawing();
    fill(this.preview, head, loading);
    if (this.isAskedFor) this.reveal();
    // Not awaited, so that another file can be chosen meanwhile.
    this.content(path)
      .catch((error) => empty(t("No preview"), t(error.message)))
      .then((content) => loading.parentNode && fill(this.preview, head, content));
  }

  /** On a narrow screen the preview stands under the tree, where a tap would seem to have done nothing. */
  reveal() {
    this.isAskedFor = false;
    if (this.preview.offsetTop > this.tree.offsetTop) this.preview.scrollIntoView();
  }

  branch(folders, prefix, chosen) {
    const items = folders.get(prefix) ?? [];
    const ordered = items.toSorted((a, b) => (b.kind === "folder") - (a.kind === "folder")).slice(0, MOST_IN_FOLDER);
    const nodes = ordered.map(({ path, kind, stored }) => {
      const name = path.slice(prefix.length);
      if (stored) return h("a.clip", { href: this.view.link(path), title: name, "aria-current": path === chosen && "page" }, name);
      if (kind !== "folder") return h("span.clip.muted", { title: t("A link, or too large to keep") }, name);
      const folder = lazyDetails(name, () => this.branch(folders, `${path}/`, chosen));
      folder.open = this.opened.has(path) || `${chosen}/`.startsWith(`${path}/`);
      folder.addEventListener("toggle", () => this.opened[folder.open ? "add" : "delete"](path));
      return folder;
    });
    return [nodes, items.length > MOST_IN_FOLDER && h("small", t("Only the start is shown. Download for the rest."))];
  }

  async content(path) {
    const preview = await get(this.view.address("preview", path));
    const isMarked = ["document", "page", "code", "workbook"].includes(preview.kind);
    return [preview.figures && figureList({ path, ...preview.figures }, this.view, !isMarked), await this.shownAs(preview, path)];
  }

  async shownAs(preview, path) {
    const { view } = this;
    const src = view.address("inline", path);
    const cut = h("p.note", t("Only the start is shown. Download for the rest."));
    switch (preview.kind) {
      case "image":
        return awaited(h("img", { src, alt: path }));
      case "pdf":
        return h("iframe", { src: `${src}#navpanes=0&view=FitH`, title: path });
      case "page":
        return [awaited(h("iframe", { src, title: path, sandbox: "allow-scripts" })), preview.cut && cut];
      case "table":
        return [table(preview.rows), preview.cut && cut];
      case "pages": {
        const page = ({ width, height, text }, at) => h("img", { src: `${src}&page=${at + 1}`, width, height, alt: text || t("Page {0}", at + 1), loading: "lazy" });
        const whole = h("a.note", { href: src, target: "_blank" }, t("Open as a PDF"));
        return [enlargeable(preview.pages.map(page), whole), preview.total > preview.pages.length && cut];
      }
      case "workbook": {
        const { workbook } = await import("./workbook.js");
        const pages = async () => this.shownAs(await get(`${view.address("preview", path)}&pages=true`), path);
        return [workbook(preview), preview.sheets.some((sheet) => sheet.drawn) && lazyDetails(t("As pages, with charts and pictures"), pages)];
      }
      case "binary":
        return empty(t("No preview"), preview.reason ? said(preview.reason) : t("Download the file to open it."));
      default:
        return [labelled(withChartsFolded(rendered(preview.html, view))), preview.cut && cut];
    }
  }
}

const drawing = () => h("p.working.muted", { role: "status" }, t("Drawing the preview…"));

/** A picture or a frame is fetched after it is in place, and until then it would pass for an empty page. */
function awaited(element) {
  const sign = drawing();
  element.addEventListener("load", () => sign.remove());
  element.addEventListener("error", () => sign.replaceWith(h("p.muted", { role: "alert" }, t("No preview"))));
  return h(".awaited", element, sign);
}

/** A chart's data are folded away under it, unless a figure in them is in doubt. */
function withChartsFolded(element) {
  for (const data of element.querySelectorAll("figure > img + pre")) {
    const open = Boolean(data.querySelector(".disputed, .unchecked"));
    data.parentNode.append(h("details", { open }, h("summary", t("The chart's data")), data));
  }
  return element;
}

/** A tap on a page enlarges it about that spot, and the button goes to the start of its lines. */
function enlargeable(pictures, link) {
  const pages = h(".pages", { tabindex: 0, onclick: (event) => pictures.includes(event.target) && toggle(event) }, pictures.map(awaited));
  const lens = button(t("Enlarge"), () => toggle());
  function toggle({ target = pictures[0], offsetX, offsetY = 0 } = {}) {
    const before = target.getBoundingClientRect();
    lens.textContent = pages.classList.toggle("enlarged") ? t("Fit the width") : t("Enlarge");
    const after = target.getBoundingClientRect();
    const growth = after.width / before.width - 1;
    pages.scrollLeft = offsetX * growth || after.width * MARGIN_OF_A_PAGE;
    scrollBy(0, after.top - before.top + offsetY * growth);
  }
  return [h(".row.between", link, lens), pages];
}

function table([header = [], ...rows]) {
  const line = (tag, cells) => h("tr", Array.from(cells, (cell) => h(tag, cell)));
  const element = h("table", { tabindex: 0 }, h("thead", line("th", header)), h("tbody", rows.map((row) => line("td", row))));
  return [sidewaysHint(element), h(".prose.sheet", element)];
}
