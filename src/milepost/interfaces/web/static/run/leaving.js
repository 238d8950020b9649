// The files of a link or an export: each is marked with what it is, and can be ticked in or out.
import { checkbox, fill, h, toast } from "../dom.js";
import { post } from "../http.js";
import { t } from "../language.js";

const MOST_SHOWN = 200;
const MARKS = {
  input: t("Input"),
  copy: t("Holds rows or a copy of an input"),
  notebook: t("Notebook"),
  secret: t("Holds a secret"),
  memory: t("Repeats memory"),
  unreadable: t("Cannot be looked into"),
  chosen: t("Copy of a file left out"),
  lost: t("Missing or damaged"),
};

export class Leaving {
  /** `options` gives the dialog's `history` and `inputs`. `changed` is called after each look. */
  constructor(base, options, changed) {
    Object.assign(this, { base, options, changed, wishes: new Map(), files: [] });
    this.list = h(".leaving", { role: "group", "aria-label": t("Files") });
    this.search = h("input", { type: "search", placeholder: t("Find a file"), "aria-label": t("Find a file"), oninput: () => this.draw() });
    this.why = h("small", t("A result that holds rows of your inputs would show them, so it goes only if you tick it. If the answer names a file that is left out, the reader is told that it was not shared."));
    this.element = h(".stack.tight", this.search, this.list, this.why);
  }

  get choices() {
    const wished = (wish) => [...this.wishes].filter(([, each]) => each === wish).map(([path]) => path);
    return { ...this.options(), leave_out: wished(false), let_in: wished(true) };
  }

  /** No look is dropped, or the list could show other choices than the link gets. */
  async look() {
    const asked = JSON.stringify(this.choices);
    this.changed();
    const files = await post(`${this.base}/leaving`, this.choices).catch((error) => toast(error.message, "bad"));
    if (!Array.isArray(files) || asked !== JSON.stringify(this.choices)) return;
    // The order holds still while boxes are ticked.
    this.files = files.sort((one, other) => !!one.mark - !!other.mark);
    this.draw();
  }

  wish(file, wanted) {
    if (wanted && !file.mark) this.wishes.delete(file.path);
    else this.wishes.set(file.path, wanted);
    this.look();
  }

  draw() {
    const focused = this.list.contains(document.activeElement) && document.activeElement.value;
    const found = this.files.filter((file) => file.path.toLowerCase().includes(this.search.value.toLowerCase()));
    const row = (file) => {
      const disabled = !file.leaves && ["secret", "chosen"].includes(file.mark);
      const box = checkbox({ value: file.path, checked: file.leaves, disabled, onchange: () => this.wish(file, box.checked) });
      const notes = [MARKS[file.mark], file.masked && t("Partly masked")].filter(Boolean);
      return h("label.tick", box, h("span.clip", { title: file.path }, file.path), notes.map((note) => h("small.why", note)));
    };
    this.why.hidden = !this.files.some(({ mark, leaves }) => mark === "copy" && !leaves);
    this.search.hidden = this.files.length <= 10;
    fill(this.list, found.slice(0, MOST_SHOWN).map(row), found.length > MOST_SHOWN && h("small", t("and {0} more", found.length - MOST_SHOWN)));
    [...this.list.querySelectorAll("input")].find((box) => box.value === focused)?.focus();
  }
}
