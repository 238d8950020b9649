// The files that go with a task, a message, an answer or a fork.
import { button, fill, h } from "./dom.js";
import { draftFiles } from "./drafts.js";
import { size } from "./format.js";
import { t } from "./language.js";

export class Attachments {
  /** With a `key`, they are kept with the form's draft, and those that a reload has dropped are named. */
  constructor(me, key) {
    Object.assign(this, { me, key, files: draftFiles.get(key) ?? new Set() });
    const dropped = this.files.size ? [] : JSON.parse(sessionStorage.getItem(`files ${key}`) ?? "[]");
    this.tags = h(".row.wrap");
    const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => (this.add(picker.files), (picker.value = "")) });
    this.element = h(".attachments", picker, this.tags);
    this.button = button(t("Add files"), () => picker.click());
    if (dropped.length) fill(this.tags, h("p.banner", { role: "alert" }, t("Add these files again: {0}", dropped.join(", "))));
    else this.add([]);
  }

  add(more) {
    for (const file of more) this.files.add(file);
    if (this.key) {
      draftFiles.set(this.key, this.files);
      sessionStorage.setItem(`files ${this.key}`, JSON.stringify([...this.files].map((file) => file.name)));
    }
    const tag = (file) => {
      const drop = button("×", () => this.remove([file]), "quiet");
      drop.ariaLabel = t("Remove {0}", file.name);
      return h("span.tag", h("span.clip", file.name), h("small", size(file.size)), drop);
    };
    fill(this.tags, [...this.files].map(tag));
  }

  remove(files) {
    for (const file of files) this.files.delete(file);
    this.add([]);
  }

  /** Takes the files that are dropped on the element, or pasted into it. */
  catchOn(element) {
    element.addEventListener("paste", (event) => event.clipboardData.getData("text") || this.add(event.clipboardData.files));
    element.addEventListener("dragover", (event) => (event.preventDefault(), element.classList.add("dropping")));
    element.addEventListener("dragleave", () => element.classList.remove("dropping"));
    element.addEventListener("drop", (event) => {
      element.classList.remove("dropping");
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.add(event.dataTransfer.files);
    });
    return element;
  }

  /** A request's body: the files, and those of the [name, value] pairs that have a value. */
  form(fields) {
    if ([...this.files].reduce((sum, file) => sum + file.size, 0) > this.me.max_upload_mb * 2 ** 20) {
      throw new Error(t("The files are over {0} MB. Remove some.", this.me.max_upload_mb));
    }
    const body = new FormData();
    for (const [name, value] of fields) {
      for (const each of [value].flat()) if (each != null && each !== "") body.append(name, each);
    }
    for (const file of this.files) body.append("files", file);
    return body;
  }

  /** Like `form`, but JSON while there are no files, because a form rewrites the ends of lines. */
  body(fields) {
    return this.files.size ? this.form(Object.entries(fields)) : fields;
  }
}
