// The list of what happened, and the reply that is being written.
import { button, fill, h } from "../dom.js";
import { clock } from "../format.js";
import { get } from "../http.js";
import { said, t } from "../language.js";
import { drawEntry, finishCall, wasReplaced } from "./entries.js";

const LONG_WAIT = 5;

/** Ids are never used again, so after an edit they are not a milestone's place in the plan. */
function place(milestone, plan) {
  const parent = plan.find(({ id }) => id === milestone.parent);
  const own = plan.filter((each) => each.parent === milestone.parent).indexOf(milestone) + 1;
  return parent ? `${place(parent, plan)}.${own}` : `${own}`;
}

export class Activity {
  constructor(view) {
    this.view = view;
    this.list = h("ol.entries");
    this.drafts = h(".stack.tight");
    this.status = h("p.working.muted");
    this.earlier = h("li.stack", button(t("Show earlier steps"), () => this.loadEarlier()));
    this.element = h(".stack", this.list, this.drafts, this.status);
  }

  /** `turns` are the results so far. Those from before the first entry stay in view above it. */
  replace(entries, turns = this.turns) {
    Object.assign(this, { turns, entries: [], cards: new Map(), last: 0, calls: new Map(), delegated: new Set(), writing: new Map(), note: "", result: null });
    const before = turns.filter(({ seq }) => seq < entries[0].seq);
    const turn = (result) => h("li.stack.tight", result.message && h("p.text.mine", result.message), this.draw(result));
    fill(this.list);
    before.forEach((result) => this.place(turn(result)));
    this.list.append(this.earlier);
    fill(this.drafts);
    entries.forEach((entry) => this.add(entry));
    this.earlier.hidden = entries[0].seq === 1 || !this.view.run.shows.history;
  }

  append(entry) {
    if (entry.seq !== this.last + 1) return;
    this.follows ||= entry.type === "run_resumed";
    this.list.classList.remove("result-first");
    this.add(entry);
  }

  add(entry) {
    this.entries.push(entry);
    this.last = entry.seq;
    // A tool's own requests are logged while its bar stands.
    if (!this.progress || entry.type !== "model_replied") Object.assign(this, { note: "", progress: null });
    for (const [thread, draft] of this.writing) {
      const isOver = entry.type === "model_replied" ? entry.thread === thread : entry.type.startsWith("run_");
      if (isOver && this.writing.delete(thread)) draft.element.remove();
    }
    // The run's answer is its last milestone's summary, which need not be read twice.
    const previous = entry.type === "run_stopped" && this.entries.findLast(({ type }) => type === "milestone_finished");
    if (previous && previous.html === entry.html.replace(/<\/?button[^>]*>/g, "")) this.list.querySelector(`[data-seq="${previous.seq}"] .prose`)?.remove();
    if (entry.call_html) this.view.asked.set(entry.request, entry.call_html);
    if (entry.parent) this.delegated.add(entry.thread);
    if (entry.type === "tool_finished" && this.calls.has(entry.call)) {
      return finishCall(this.calls.get(entry.call), entry, this.view);
    }
    const content = this.draw(entry);
    if (!content) return;
    if (entry.type.startsWith("run_")) this.result = content.matches(".answer") && content;
    if (entry.type === "tool_started") this.calls.set(entry.call, content);
    this.place(h(this.delegated.has(entry.thread) ? "li.delegated" : "li", { "data-seq": entry.seq }, content));
  }

  /** A link without the history is no conversation, and its visitor may read no further than the top. */
  place(item) {
    this.list[this.view.run.shows.history ? "append" : "prepend"](item);
  }

  draw(entry) {
    const content = drawEntry(entry, this.view);
    if (entry.type === "run_stopped") this.cards.set(entry, content);
    return content;
  }

  async loadEarlier() {
    const first = this.entries[0].seq;
    const earlier = await get(`${this.view.address("entries", "", first - 1)}&more=true`);
    this.follows = false;
    if (this.entries[0].seq !== first) return;
    this.replace([...earlier, ...this.entries]);
    this.drawStatus();
    this.earlier.firstChild.focus({ preventScroll: true });
  }

  stream({ kind, text, thread, words, progress }) {
    if (kind === "status") {
      // That remark is no news of what is being waited for.
      if (words.code !== "model.own_server") this.note = said(words);
      this.progress = progress;
      return this.drawStatus();
    }
    this.note = "";
    if (!this.writing.has(thread)) {
      const draft = { reasoning: h("p.text.muted"), text: h("p.text") };
      this.drafts.append((draft.element = h(".draft", draft.reasoning, draft.text)));
      this.writing.set(thread, draft);
    }
    this.writing.get(thread)[kind].append(text);
  }

  drawStatus() {
    const { api, at, run } = this.view;
    this.status.hidden = Boolean(at) || !["running", "queued"].includes(run.status);
    const quiet = this.view.quiet();
    const doing = this.note || (run.status === "queued" ? t("Waiting for a free worker…") : quiet < LONG_WAIT ? t("Working…") : this.awaited());
    this.status.textContent = quiet < LONG_WAIT ? doing : `${doing} · ${clock(quiet)}`;
    for (const [entry, card] of this.cards) {
      if (card.matches(".replaced") !== wasReplaced(entry, this.view)) card.replaceWith(this.draw(entry));
    }
    const latest = this.entries.findLast(({ type }) => type === "run_stopped");
    for (const offer of this.list.querySelectorAll(".remedies")) {
      offer.hidden = Boolean(at) || run.status !== "failed" || +offer.closest("li").dataset.seq !== latest?.seq;
    }
    // Only the latest receipt can be acted on, and only while it still stands.
    for (const offer of this.list.querySelectorAll(".remedy")) {
      offer.hidden = Boolean(at) || run.status !== "done" || +offer.dataset.stop !== latest?.seq;
    }
    // While a question is open, its card shows it.
    for (const question of this.list.querySelectorAll("[data-request]")) {
      question.parentNode.hidden = Boolean(api) && !at && run.pending.some(({ request }) => request === question.dataset.request);
    }
    // A milestone can start before the plan that names it has been fetched.
    for (const title of this.list.querySelectorAll("[data-milestone]")) {
      const milestone = run.plan.find(({ id }) => id === title.dataset.milestone);
      if (!milestone) continue;
      title.textContent ||= milestone.title;
      title.previousSibling.textContent = place(milestone, run.plan);
    }
  }

  awaited() {
    const call = this.entries.findLast(({ type }) => ["tool_started", "tool_finished", "model_replied", "run_resumed"].includes(type));
    if (call?.type === "tool_started") return t("Waiting for {0} to finish", call.name);
    return this.writing.size ? t("The model is writing") : t("Waiting for the model, or for a check");
  }

  /** Someone who is watching the end keeps seeing it, and then the top of the result. Someone who has scrolled up is left alone. */
  keepEndInView(signal) {
    const page = document.documentElement;
    let before = Infinity;
    this.follows = ["running", "queued", "waiting"].includes(this.view.run.status);
    const onScroll = () => {
      // Not `scrollY`: the browser itself changes that, to hold the list still when something above it changes in size.
      const { top } = this.element.getBoundingClientRect();
      if (page.scrollHeight - scrollY - innerHeight < 40) this.follows ||= !this.result;
      else if (top > before + 1) this.follows = false;
      before = top;
    };
    const growth = new ResizeObserver(() => {
      if (!this.follows || !this.element.offsetParent) return;
      if (this.result) this.result.scrollIntoView();
      else scrollTo(0, page.scrollHeight);
      this.follows = !this.result;
    });
    growth.observe(this.element.parentNode);
    addEventListener("scroll", onScroll, { signal });
    signal.addEventListener("abort", () => growth.disconnect());
  }
}
