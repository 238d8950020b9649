// Builds elements. Strings always become text; only `rendered` takes HTML, and only the server's.
import { t } from "./language.js";

export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  if (tag === "pre") element.tabIndex = 0;
  if (classes.length) element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
      else if (key === "value") element.value = value ?? "";
      else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
    }
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child));
  return element;
}

/** `files` gives the addresses for links and pictures that point into a workspace. */
export function rendered(html, files) {
  const element = h(".prose");
  element.innerHTML = html;
  for (const node of files ? element.querySelectorAll("[data-file]") : []) {
    if (node.tagName === "IMG") node.src = files.address("inline", node.dataset.file);
    else node.href = files.link(node.dataset.file);
  }
  // What scrolls must be within the keyboard's reach.
  for (const box of element.querySelectorAll("pre, table, math[display=block]")) box.tabIndex = 0;
  for (const table of element.querySelectorAll("table")) table.after(sidewaysHint(table));
  element.addEventListener("click", (event) => {
    const anchor = event.target.closest("a[href^='#doc-']")?.getAttribute("href");
    if (!anchor) return;
    // The address's own fragment says which file is shown.
    event.preventDefault();
    const target = element.querySelector(`#${CSS.escape(decodeURIComponent(anchor.slice(1)))}`);
    if (target) Object.assign(target, { tabIndex: target.tabIndex }).focus();
  });
  return element;
}

/** An event handler that cannot run twice at once, and that shows its failure. */
export function action(work) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    const source = event?.submitter ?? event?.currentTarget;
    busy = true;
    source?.setAttribute("aria-busy", "true");
    try {
      await work(event);
    } catch (error) {
      toast(error.message, "bad");
    } finally {
      busy = false;
      source?.removeAttribute("aria-busy");
    }
  };
}

export const button = (label, work, style = "plain") => h(`button.${style}`, { type: "button", onclick: action(work) }, label);
export const submit = (label) => h("button.primary", { type: "submit" }, label);
export const field = (label, input, hint) => h("label.field", h("span", label), input, hint && h("small", hint));
export const tick = (label, input, hint) => h("label.tick", input, h("span", label, hint && h("small", hint)));
export const checkbox = (attributes) => h("input", { type: "checkbox", ...attributes });
export const select = (name, labels, chosen) =>
  h("select", { name }, Object.entries(labels).map(([value, label]) => h("option", { value, selected: value === `${chosen}` }, label)));
export const empty = (title, ...advice) => h(".empty", h("h2", title), advice.map((line) => h("p", line)));
export const heading = (title, lead) => h(".heading", h("h1", title), h("p.muted", lead));

export function form(name, work, ...children) {
  const element = h(`form.${name}`, { onsubmit: action(work) }, children);
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing) element.requestSubmit();
  });
  return element;
}

/** A disclosure whose content is fetched when it is first opened. */
export function lazyDetails(summary, load) {
  const body = h("div");
  const show = action(async () => {
    if (!element.open || body.hasChildNodes()) return;
    fill(body, h("p.working.muted", { role: "status" }, t("Working…")));
    fill(body, await Promise.resolve(load()).finally(() => fill(body)));
  });
  const element = h("details", { ontoggle: show }, h("summary", summary), body);
  return element;
}

/** A phone shows no scroll bar, so nothing else tells of columns beyond the edge. */
export function sidewaysHint(box) {
  const hint = h("p.note", { hidden: true }, t("Scroll sideways for more columns →"));
  new ResizeObserver(() => (hint.hidden = box.scrollWidth <= box.clientWidth)).observe(box);
  return hint;
}

export function toast(text, tone = "good") {
  const note = h(`.toast.${tone}`, { role: tone === "bad" && "alert", onclick: () => note.remove() }, t(text));
  // An open dialog covers the rest of the page.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.getElementById("toasts")).append(note);
  note.scrollIntoView({ block: "nearest" });
  setTimeout(() => note.remove(), tone === "bad" ? 10000 : 3000);
}

/** Calls `work` on submit, and stays open with what was typed if that fails. */
export function dialog(title, content, label, work) {
  const finish = async () => {
    await work();
    element.close();
  };
  const cancel = button(label ? t("Cancel") : t("Close"), () => element.close());
  const body = form("stack", finish, h("h2", title), content, h(".row.end", cancel, label && submit(label)));
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, body);
  document.body.append(element);
  element.showModal();
  return element;
}

export function secretBox(secret) {
  const input = h("input.mono", { readonly: true, value: secret, "aria-label": t("Copy it now: it is not shown again.") });
  const copy = async () => {
    input.select();
    await (navigator.clipboard?.writeText(secret) ?? document.execCommand("copy"));
    toast(t("Copied"));
  };
  return h(".stack.tight", h(".row", input, button(t("Copy"), copy)), h("small", t("Copy it now: it is not shown again.")));
}

/** Runs `work` soon, never twice at once, and once more if it is asked for meanwhile. */
export function coalesced(work, pause) {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    } finally {
      running = false;
    }
  };
}

export function navigate(address) {
  history.pushState(null, "", address);
  dispatchEvent(new Event("navigate"));
}

/** Keeps a page's state in its address, so that it survives a reload and Back. Empty values are left out. */
export function setQuery(values) {
  const query = `${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;
  history.replaceState(null, "", `${location.pathname}${query && "?"}${query}${location.hash}`);
}

/** A button that asks for one file, and hands it to `work` as a form. */
export function uploadButton(label, work) {
  const send = action(async () => {
    const body = new FormData();
    body.append("files", picker.files[0]);
    picker.remove();
    await work(body);
  });
  let picker;
  return button(label, () => {
    picker?.remove();
    document.body.append((picker = h("input", { type: "file", accept: ".zip", hidden: true, onchange: send })));
    picker.click();
  });
}
