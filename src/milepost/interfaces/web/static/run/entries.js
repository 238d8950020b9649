// How each kind of event looks. A kind that is not listed is not shown.
import { h, lazyDetails, rendered } from "../dom.js";
import { chip, duration, statusChip } from "../format.js";
import { get } from "../http.js";
import { language, said, t } from "../language.js";
import { anotherTry, nextPeriod, remedies } from "./controls.js";
import { labelled } from "./figures.js";
import { receiptCard } from "./receipt.js";
import { reviewLinks } from "./review-links.js";

// What these calls say is shown by the plan, the milestone's end, the question and the result.
const SHOWN_ELSEWHERE = new Set(["plan", "revise_plan", "submit", "ask_human", "report_faults", "save_recipe"]);
// Any other tool goes by its own name.
const TOOLS = {
  run_recipe: t("Run a recipe"),
  distil_skill: t("Make a skill"),
  read_file: t("Read a file"),
  write_file: t("Write a file"),
  edit_file: t("Edit a file"),
  view_file: t("Look at a file"),
  search_files: t("Search the files"),
  search_documents: t("Search the documents"),
  inspect_table: t("Inspect a table"),
  edit_workbook: t("Edit a workbook"),
  write_report: t("Write a report"),
  for_each: t("Go through the items"),
  web_search: t("Search the web"),
  fetch: t("Fetch a page"),
  describe_source: t("Inspect a database"),
  recall: t("Search memory"),
  remember: t("Remember"),
  find_skills: t("Find skills"),
  load_skill: t("Load a skill"),
  find_tools: t("Find tools"),
  task: t("Hand over a task"),
};
const OUTCOMES = { error: ["bad", t("Error")], denied: ["warn", t("Denied")], unknown: ["warn", t("Outcome unknown")] };
const ENDINGS = { verified: ["good", t("Checked")], unverified: ["plain", t("Done")], failed: ["bad", t("Not finished")] };
const ASIDES = { auditor: t("An audit starts"), reader: t("A read-through starts") };
const PHASES = { before: t("Check before the work"), after: t("Check"), gate: t("Your check") };
const CHANGES = { added: t("added"), changed: t("changed"), removed: t("removed") };

const NARROW = matchMedia("(max-width: 720px)");

const note = (...content) => h("p.note", content);
/** The server gives `words` for a sentence of its own, and only `html` for a model's. */
const told = (entry, view) => (entry.words ? h("p.text", said(entry.words)) : rendered(entry.html, view));
const MOST_LINKS = 40;

function fileLinks(paths, view) {
  const more = paths.length > MOST_LINKS && h("a", { href: "#files" }, t("and {0} more", paths.length - MOST_LINKS));
  return h(".row.wrap", paths.slice(0, MOST_LINKS).map((path) => h("a.tag", { href: view.link(path) }, h("span.clip", path))), more);
}

const KINDS = {
  run_started: (entry, view) => entry.files.length > 0 && h(".row.wrap", h("small", t("Handed in")), fileLinks(entry.files, view)),
  run_resumed: () => note(t("Resumed")),
  user_message: (entry, view) => [entry.text && h("p.text.mine", entry.text), entry.files.length > 0 && h(".row.end", fileLinks(entry.files, view))],
  plan_changed: (entry) => note(entry.by === "user" ? t("You edited the plan") : t("Plan updated"), entry.reason && ` · ${entry.words ? said(entry.words) : entry.reason}`),
  milestone_started: (entry) => h("h2.milestone", h("span.number"), h("span", { "data-milestone": entry.milestone })),
  milestone_finished: (entry, view) => h(".outcome", ENDINGS[entry.status] && chip(...ENDINGS[entry.status]), told(entry, view)),
  thread_started: (entry) => (Object.hasOwn(ASIDES, entry.role) ? note(ASIDES[entry.role]) : entry.parent && note(t("A sub-agent starts"))),
  model_changed: (entry) => note(t("Switched to {0}", entry.model)),
  compacted: () => note(t("The conversation was shortened")),
  notice: (entry) => (entry.level === "warning" ? h("p.banner", said(entry.words)) : note(said(entry.words))),
  input_requested: (entry, view) => entry.html && h(".outcome", { "data-request": entry.request }, chip("plain", t("Question")), told(entry, view)),

  input_answered(entry, view) {
    if (entry.automatic) return note(chip("plain", t("Allowed automatically")), " ", t("An earlier yes covered this call."));
    const first = entry.edited && view.asked.get(entry.request);
    const text = entry.approved ? entry.text || (first ? t("Approved with changes") : t("Approved")) : `${t("Denied")} ${entry.text}`;
    return h(".stack.tight", h("p.text.mine", text), first && h("details.box", { open: true }, h("summary", h("b", t("What was first asked"))), rendered(first)));
  },

  model_replied(entry, view) {
    const reasoning = entry.reasoning && h("details", h("summary", t("Reasoning")), h("p.text.muted", entry.reasoning));
    const text = entry.html?.length > 0 && rendered(entry.html, view);
    return (reasoning || text) && h(".stack.tight", reasoning, text);
  },

  check_ran(entry) {
    const failure = entry.phase === "before" ? chip("plain", t("Fails, as it should")) : chip("bad", t("Failed"));
    const success = entry.phase === "before" ? chip("warn", t("Passes already")) : chip("good", t("Passed"));
    const summary = h("summary", h("b", PHASES[entry.phase]), h("code.clip.grow", entry.command), entry.passed ? success : failure);
    return h("details.box", summary, h("pre", entry.command), entry.output && h("pre.output", entry.output));
  },

  // The arguments of a fixed step are the page's own, and its output is the result.
  tool_started: (entry, view) => !SHOWN_ELSEWHERE.has(entry.name) && call(entry.name === view.run.action ? { ...entry, html: null, folded: true } : entry),

  tool_finished(entry, view) {
    if (SHOWN_ELSEWHERE.has(entry.name) && entry.outcome === "ok") return null;
    return finishCall(call({ name: entry.name }), entry, view);
  },

  snapshot_taken(entry, view) {
    const diffs = async () =>
      (await get(`${view.base}/changes/${entry.seq}?language=${language}`)).map((change) => [
        h("p.note", h("a", { href: view.link(change.path) }, change.path), ` ${CHANGES[change.kind]}`, change.skipped && ` · ${t("Too many changes to show each")}`),
        change.html && rendered(change.html),
      ]);
    const label = entry.outside ? t("Changed while stopped: {0}", entry.changed.join(", ")) : t("Changed: {0}", entry.changed.join(", "));
    // Every Python call adds itself to the notebook, which is no news.
    return entry.changed.some((path) => entry.outside || path !== "notebook.ipynb") && lazyDetails(h("span.clip", label), diffs);
  },

  run_stopped(entry, view) {
    if (["interrupted", "waiting"].includes(entry.status)) return note(entry.status === "waiting" ? t("Paused until you answer") : t("Stopped"));
    const source = (address) => h("li.clip", /^https?:/.test(address) ? h("a", { href: address, target: "_blank", rel: "noreferrer" }, address) : address);
    const made = entry.files.filter((path) => path !== "notebook.ipynb");
    const { first_result, shows } = view.run;
    const unasked = !shows.history && first_result && entry.seq > first_result && note(t("This answers a follow-up, whose words were not shared."));
    if (wasReplaced(entry, view)) {
      const files = shows.history && made.length > 0 && h("a", { href: `${location.pathname}?at=${entry.seq}#files` }, t("See the files as they were"));
      return h(
        ".card.stack.answer.replaced",
        h(".row", h("h2.grow", t("Earlier result")), chip("plain", t("Replaced"))),
        h("p.banner", t("Do not use this result: it has been replaced, or its files have changed since.")),
        h("details", h("summary", t("Read it as it was")), h(".stack", unasked, answer(entry, view), files, entry.receipt && receiptCard(entry, view, true))),
      );
    }
    return h(
      ".card.stack.answer",
      h(".row", h("h2.grow", t("Result")), statusChip(entry)),
      unasked,
      entry.reason && h("p.text", said(entry.words)),
      entry.status === "failed" && remedies(view, entry.words.code),
      answer(entry, view),
      entry.status === "done" && nextPeriod(view),
      entry.status === "failed" && anotherTry(view),
      made.length > 0 && fileLinks(made, view),
      entry.unshared.length > 0 && h("p.banner", t("Not shared with you: {0}. Ask the sender if you need it.", entry.unshared.join(", "))),
      reviewLinks(made, view),
      entry.sources.length > 0 && h("details", h("summary", t("Sources")), h("ul", entry.sources.map(source))),
      entry.receipt && receiptCard(entry, view),
    );
  },
};

/** A result can arrive before the overview that knows of it. */
export const wasReplaced = ({ seq, status }, { run }) => status === "done" && seq < run.seq && !run.standing.includes(seq);

export const drawEntry = (entry, view) => KINDS[entry.type]?.(entry, view);

function answer(entry, view) {
  const { action, subject } = view.run;
  // That answer was written for a terminal.
  if (entry.status === "done" && action === "save_recipe" && subject) return h("p", t("The recipe {0} is saved.", subject));
  return entry.own_answer ? h("p", said(entry.own_answer)) : entry.html && labelled(rendered(entry.html, view));
}

function call({ name, gist, html, risk, folded = name === "read_file" || NARROW.matches }) {
  const summary = h("summary", h("b", { title: name }, Object.hasOwn(TOOLS, name) ? TOOLS[name] : name), h("code.clip.grow", gist), risk === "high" && chip("warn", t("High risk")), h("small.end", "…"));
  return h(".call", h("details.box", { open: !folded }, summary, html && rendered(html)));
}

export function finishCall(element, entry, view) {
  const [details, result] = [element.firstChild, `${view.base}/events/${entry.seq}`];
  details.querySelector(".end").replaceWith(entry.outcome === "ok" ? h("small", duration(entry.seconds)) : chip(...OUTCOMES[entry.outcome]));
  details.append(h("pre.output", entry.output));
  if (entry.cut) details.append(h("a.note", { href: `${result}/output`, download: true }, t("Download the whole output")));
  for (let number = 0; number < entry.images; number++) {
    const src = `${result}/images/${number}`;
    element.append(h("a.plot", { href: src, target: "_blank" }, h("img", { src, alt: t("Picture from {0}", entry.name), loading: "lazy" })));
  }
  return element;
}
