import { button, coalesced, dialog, empty, fill, h, navigate, select, setQuery, uploadButton } from "../dom.js";
import { chip, money, statusChip, titleOf, when } from "../format.js";
import { get, post } from "../http.js";
import { said, t } from "../language.js";
import { newTask } from "./new-task.js";

const PAGE = 30;
const MOST_WAITING = 500;
const VERDICTS = { verified: t("Verified"), disputed: t("Disputed"), unchecked: t("Unchecked") };
const FILTERS = { "": t("All runs"), waiting: t("Needs you"), running: t("Running"), done: t("Done"), ...VERDICTS, failed: t("Failed"), stuck: t("Stuck"), limit: t("Limit reached"), interrupted: t("Stopped") };

export default async function home({ me, signal }) {
  const query = new URLSearchParams(location.search);
  const list = h(".stack");
  let offset = Math.max(0, parseInt(query.get("offset")) || 0);
  let shown = "";

  async function load() {
    const wanted = filter.value && { [filter.value in VERDICTS ? "verdict" : "status"]: filter.value };
    const fetched = (more) => get(`/api/v1/runs?${new URLSearchParams({ search: search.value, ...more })}`);
    const [runs, waiting] = await Promise.all([fetched({ ...wanted, limit: PAGE + 1, offset }), fetched({ status: "waiting", limit: MOST_WAITING })]);
    if (signal.aborted) return;
    const narrowed = Boolean(search.value || filter.value);
    // Redrawing an unchanged list would take the keyboard's focus away.
    if (shown === (shown = JSON.stringify([runs, waiting, narrowed, filter.value]))) return;
    const first = filter.value || offset ? [] : waiting;
    const rest = runs.slice(0, PAGE).filter((run) => filter.value || run.status !== "waiting");
    const turn = (label, step) => button(label, () => change(Math.max(0, offset + step)));
    const none = narrowed ? empty(t("No runs match"), t("Try other words, or another filter.")) : empty(t("No runs yet"), t("Describe a task above."));
    fill(
      list,
      first.length > 0 && [h("h3", t("Waiting for you: {0}", first.length)), h(".card.list.request", first.map(row))],
      rest.length > 0 && h(".card.list", rest.map(row)),
      !runs.length && none,
      h(".row.end", offset > 0 && turn(t("Newer"), -PAGE), runs.length > PAGE && turn(t("Older"), PAGE)),
    );
    filter.options[1].text = waiting.length ? `${FILTERS.waiting} (${waiting.length})` : FILTERS.waiting;
  }

  function change(to) {
    setQuery({ search: search.value, status: filter.value, offset: (offset = to) });
    reload();
  }

  const reload = coalesced(() => load().catch(() => {}), 150);
  const hint = t("Search runs");
  const search = h("input.search", { type: "search", maxlength: 500, value: query.get("search"), placeholder: hint, "aria-label": hint, oninput: () => change(0) });
  const filter = Object.assign(select(null, FILTERS, query.get("status")), { className: "filter", ariaLabel: t("Show"), onchange: () => change(0) });
  const bundle = uploadButton(t("Import a bundle"), importBundle);
  const timer = setInterval(() => document.hidden || reload(), 3000);
  signal.addEventListener("abort", () => clearInterval(timer));
  await load();
  const tools = h(".row.wrap", h("h2.grow", t("Runs")), search, filter, bundle);
  return h(".narrow.stack.loose", me.needs_model && (await welcome(me)), newTask(me), h("section.stack", tools, list));
}

async function importBundle(body) {
  const { id, differences } = await post("/api/v1/imports", body);
  navigate(`/runs/${id}`);
  if (differences.length) dialog(t("Imported, with files that were altered"), differences.map((words) => h("p", said(words))));
}

async function welcome(me) {
  if (!me.is_owner) return h("p.banner", t("The owner has not chosen a model yet, so runs use a small one on the server."));
  const { modelCard } = await import("./model.js");
  return modelCard(t("First, choose a model"), t("Until you do, runs use a small model on this machine."), { onSaved: () => navigate("/"), isFirst: true });
}

function row(run) {
  return h(
    "a.run-row",
    { href: `/runs/${run.id}` },
    h(".row.title", run.forked_from && chip("plain", t("A fork")), run.accepts && chip("plain", t("Changes accepted")), h("span.clip", titleOf(run).slice(0, 300))),
    statusChip(run),
    h("span.muted.figure", run.usage.cost == null ? "–" : money(run.usage.cost)),
    h("span.muted.figure", when(run.started)),
  );
}
