// The run page. It shows the run as it is now or, when `view.at` is set, as it was after that event.
import { Attachments } from "../attachments.js";
import { button, coalesced, empty, fill, form, h, setQuery, submit, toast } from "../dom.js";
import { keepDraft } from "../drafts.js";
import { isGoing, statusChip, timezone, titleOf, when } from "../format.js";
import { get, post, remove } from "../http.js";
import { t } from "../language.js";
import { Activity } from "./activity.js";
import { controls, forkDialog, stopOrResume } from "./controls.js";
import { Files } from "./files.js";
import { planPanel, spendPanel } from "./plan.js";
import { watchFigures } from "./figures.js";
import { Requests } from "./requests.js";
import { follow } from "./stream.js";

export default async function runPage({ me, match, signal }) {
  const [, id, previewed] = match;
  const base = me ? `/ui/runs/${id}${previewed ? `/as/${previewed}` : ""}` : `/shared/${id}`;
  let fetched;
  const view = {
    me,
    base,
    api: me && !previewed && `/api/v1/runs/${id}`,
    at: Math.max(0, parseInt(new URLSearchParams(location.search).get("at"))) || null,
    asked: new Map(),
    run: null,
    nextModel: null,
    snapshot: 0,
    address(what, path, at = view.at) {
      const file = path ? `/${path.split("/").map(encodeURIComponent).join("/")}` : "";
      // A browser would go on showing a picture's old version under the same address.
      return `${base}/${what}${file}?${at ? `at=${at}` : `snapshot=${view.snapshot}`}`;
    },
    /** Seconds since a running run's last event, by the server's clock. */
    quiet: () => (view.run.status === "running" && !view.at ? Math.max(0, view.run.now - Date.parse(view.run.updated) / 1000 + (performance.now() - fetched) / 1000) : 0),
    link: (path) => `#files/${encodeURIComponent(path)}`,
  };
  const overview = () => get(view.address("overview")).finally(() => (fetched = performance.now()));
  const everything = () => Promise.all([overview(), get(view.address("entries")), get(view.address("turns"))]);
  const [run, entries, turns] = await everything();
  view.run = run;
  if (!run.shows.history || view.at >= run.last_seq) view.at = null;

  const [head, plan, spend] = [h(".run-head"), h("section.card.stack"), h("section.card.stack.tight")];
  const [activity, files, requests] = [new Activity(view), new Files(view), new Requests(view)];
  const offline = h("p.banner", { hidden: true }, t("The connection is lost. Reconnecting; nothing will be missed."));
  const timeline = new Timeline(view, () => travel());
  const [state, allowance] = [h(".row.state"), h(".allowance")];
  const composer = view.api && !view.run.action && messageBox(view);
  const tab = (name, label) => h("a", { href: `#${name}` }, label);
  // Only a narrow screen has the plan as a tab; a wide one shows it at the side.
  const tabs = { activity: tab("activity", t("Activity")), files: tab("files", t("Files")), plan: tab("plan", t("Plan")) };
  const past = h("p.banner", t("This is the run as it was earlier. Press Latest to return."));
  const story = h(".stack.story", activity.element, requests.element, composer);
  const page = h(
    ".run",
    offline,
    head,
    h("aside.stack", plan, spend),
    h(".work.stack", h(".toolbar", h("nav.tabs", { "aria-label": t("This run") }, Object.values(tabs)), run.shows.history && timeline.element, state, past, allowance), story, files.element),
  );
  page.classList.toggle("result-only", !run.shows.history);

  const drawn = new Map();
  /** Redraws a part only when what it shows has changed, so that focus and open details survive. */
  function redraw(element, facts, content) {
    if (drawn.get(element) !== drawn.set(element, JSON.stringify(facts)).get(element)) fill(element, content(view));
  }

  function draw() {
    const { run } = view;
    redraw(head, [run.status, run.verdict, run.reason, run.is_dead_end, !view.at], heading);
    redraw(plan, [run.plan, run.proofs, run.checks, !view.at, run.status === "running"], planPanel);
    redraw(state, [run.status, run.verdict, run.reason, run.is_dead_end, !view.at], standing);
    redraw(allowance, [run.preapproved, isGoing(run), !view.at], preapproval);
    redraw(spend, [run.usage, run.limits, run.elapsed, Math.round(view.quiet())], spendPanel);
    requests.draw();
    timeline.draw();
    activity.drawStatus();
    past.hidden = !view.at;
    // An answer typed into the wrong box would leave the question open.
    if (composer) composer.hidden = Boolean(view.at) || run.pending.some(({ kind }) => kind === "question");
    if (!signal.aborted) document.title = `${run.status === "waiting" ? `${t("Needs you")} · ` : ""}${titleOf(run).slice(0, 60)} · Milepost`;
  }

  const refresh = coalesced(async () => {
    const at = view.at;
    const latest = await overview().catch(() => null);
    if (!latest || at !== view.at) return;
    view.run = latest;
    draw();
  }, 200);

  const travel = coalesced(async () => {
    try {
      const at = view.at;
      const [then, shown, results] = await everything();
      if (at !== view.at) return;
      view.run = then;
      activity.list.classList.remove("result-first");
      activity.follows = true;
      activity.replace(shown, results);
      setQuery({ at });
      if (!at) stream.restart();
      draw();
      await files.refresh();
    } catch (error) {
      toast(error.message, "bad");
    }
  }, 60);

  function showTab() {
    const [, tab, path] = location.hash.match(/^#(files|plan)(?:\/(.*))?/) ?? [null, "activity"];
    for (const [name, link] of Object.entries(tabs)) link.ariaCurrent = name === tab ? "page" : null;
    page.dataset.tab = tab;
    story.hidden = tab === "files";
    if (story.hidden && page.isConnected) scrollTo(0, Math.min(scrollY, story.parentNode.offsetTop));
    files.show(tab === "files", path && decodeURIComponent(path));
  }

  activity.replace(entries, turns);
  // In a conversation, each answer stays under its question.
  if (turns.length < 2) activity.list.classList.add("result-first");
  else if (run.shows.history) requestAnimationFrame(() => activity.follows || [...activity.list.querySelectorAll(".answer")].at(-1)?.scrollIntoView());
  activity.keepEndInView(signal);
  watchFigures(page, view, signal);
  draw();
  showTab();
  const ticking = setInterval(() => view.quiet() && draw(), 1000);
  signal.addEventListener("abort", () => clearInterval(ticking));
  addEventListener("hashchange", showTab, { signal });
  const stream = follow(base, signal, {
    after: () => (view.at ? view.run.last_seq : activity.last),
    onEntry(entry) {
      if (view.at) return timeline.extend(entry.seq);
      activity.append(entry);
      if (entry.type === "snapshot_taken") {
        view.snapshot = entry.seq;
        files.changed(entry.changed);
      }
      if (entry.receipt) files.changed(entry.receipt.files.map(({ path }) => path));
      refresh();
    },
    onDelta: (delta) => view.at || activity.stream(delta),
    onStatus: () => view.at || refresh(),
    onConnection: (connected) => (offline.hidden = connected),
    onRefusal: (error) => fill(page, empty(t("This page cannot be shown"), t(error.message))),
  });
  return page;
}

function heading(view) {
  const { run } = view;
  const origin = run.forked_from && view.api && h("a", { href: `/runs/${run.forked_from}` }, t("Forked from {0}", run.forked_from));
  const title = h("h1", { onclick: () => title.classList.toggle("whole") }, titleOf(run));
  const facts = h(".row.wrap.muted", h("span.clip.model", run.model), when(run.started), origin);
  return [h(".stack.tight.grow", title, facts), view.api ? !view.at && controls(view) : h("span.muted", t("Shared, read-only"))];
}

const standing = (view) => [h("span", { role: "status" }, statusChip(view.run)), view.api && !view.at && stopOrResume(view)];

function preapproval({ api, at, run }) {
  if (!api || at || !run.preapproved || !isGoing(run)) return null;
  const cancel = button(t("Ask me again"), () => remove(`${api}/preapproval`));
  return h(".banner.row.between", t("Calls that will be allowed without asking: {0}", run.preapproved), cancel);
}

function messageBox(view) {
  const hint = t("Send guidance, or follow up");
  const text = keepDraft(h("textarea", { rows: 1, placeholder: hint, "aria-label": hint }), view.run.id);
  const files = new Attachments(view.me, view.run.id);
  const send = async () => {
    const sent = [...files.files];
    if (!text.value.trim() && !sent.length) return text.focus();
    await post(`${view.api}/messages`, files.body({ text: text.value || null, model: view.nextModel, timezone }));
    text.dropDraft();
    view.nextModel = null;
    files.remove(sent);
  };
  return files.catchOn(form("composer.stack.tight", send, files.element, h(".row.bottom", text, files.button, submit(t("Send")))));
}

class Timeline {
  constructor(view, onMove) {
    const move = (seq) => {
      view.at = seq < this.slider.max ? seq : null;
      this.draw();
      onMove();
    };
    this.view = view;
    this.slider = h("input", { type: "range", min: 2, "aria-label": t("Timeline"), oninput: () => move(+this.slider.value) });
    this.position = h("small.figure");
    this.back = button(t("Latest"), () => move(Infinity), "quiet");
    const fork = view.api && button(t("Fork from here"), () => forkDialog(view, +this.slider.value));
    this.element = h(".timeline.row", h("small.name", { "aria-hidden": "true" }, t("Timeline")), this.slider, this.position, this.back, fork);
  }

  extend(seq) {
    this.view.run.last_seq = Math.max(seq, this.view.run.last_seq);
    this.draw();
  }

  draw() {
    const { at, run } = this.view;
    this.slider.max = run.last_seq;
    this.slider.value = at ?? run.last_seq;
    this.position.textContent = `${this.slider.value} / ${run.last_seq}`;
    this.back.disabled = !at;
  }
}
