import { Attachments } from "../attachments.js";
import { button, checkbox, dialog, empty, field, fill, h, heading, navigate, select, tick } from "../dom.js";
import { keepDraft } from "../drafts.js";
import { chip, statusChip, titleOf, when } from "../format.js";
import { get, post, put, remove, request } from "../http.js";
import { language, said, t } from "../language.js";
import { sourceChoice } from "../source-choice.js";
import { ASKING, LIMITS, limitFields, limitsIn, modelField } from "./new-task.js";
import { inWords, timingFields } from "./timing.js";

const API = "/api/v1/schedules";
const STATUSES = { active: ["good", t("Active")], paused: ["warn", t("Paused")], ended: ["plain", t("Ended")] };
const OVERLAPS = { skip: t("Skip this time"), queue: t("Wait for it"), allow: t("Run both") };

export default async function schedules({ me, signal }) {
  const list = h(".stack");
  let shown;

  async function load() {
    const found = await get("/ui/schedules");
    if (shown === (shown = JSON.stringify(found))) return;
    const none = empty(t("Nothing here yet"), t("Schedule a task, and its runs appear with the others."));
    fill(list, found.length ? found.map((schedule) => card(schedule, me, load)) : none);
  }

  await load();
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : load().catch(() => {})), 5000);
  const title = heading(t("Schedules"), t("Tasks that start by themselves, each with its own budget."));
  return h(".narrow.stack", h(".row.between.wrap", title, button(t("New schedule"), () => editor(me, {}, load), "primary")), list);
}

/** For a schedule, for `{recipe}`, or for `{}`. It is built afresh each time, so that no choice carries over. */
export function editor(me, schedule, onSaved) {
  const { id, recipe } = schedule;
  const goal = h("textarea", { rows: 2, required: true, value: schedule.goal });
  if (!id) keepDraft(goal, "schedule");
  const timing = timingFields(id && schedule);
  const [files, dropFiles] = [new Attachments(me), checkbox()];
  const sources = sourceChoice(me, schedule.sources);
  const model = modelField(me, { placeholder: schedule.model || me.models[0] });
  const approve = select(null, ASKING, schedule.approve ?? me.approve);
  const overlap = select(null, OVERLAPS, schedule.overlap);
  const limits = h(".limits", limitFields(me.limits, schedule.limits));
  const checks = h("textarea.mono", { rows: 2, placeholder: "test -s report.md", value: schedule.checks?.join("\n") });
  const more = h(
    ".options",
    field(t("If the last run is still going"), overlap),
    limits,
    h(".whole", field(t("Checks"), checks, t("One command a line. The run counts as done only when all pass."))),
  );
  const hasFiles = schedule.files?.length > 0;
  if (hasFiles) files.button.textContent = t("Replace the files");
  const content = [
    recipe ? h("p", t("Recipe: {0}", recipe.name)) : field(t("Goal"), goal),
    h(".row.wrap", files.button, hasFiles && tick(t("Remove {0}", schedule.files.join(", ")), dropFiles)),
    files.element,
    sources.element,
    timing.element,
    h(".options", model, field(t("Ask me"), approve)),
    h("details", h("summary", t("Options")), more),
  ];

  async function save() {
    // A check of several lines, made elsewhere, stays one unless the box is edited.
    const edited = checks.value !== schedule.checks?.join("\n");
    const fields = {
      ...(recipe ? !id && { recipe: recipe.name } : { goal: goal.value }),
      ...timing.chosen(),
      ...limitsIn(limits),
      ...(edited && { checks: checks.value.split("\n").filter((line) => line.trim()) }),
      model: model.querySelector("input").value.trim() || null,
      approve: approve.value,
      overlap: overlap.value,
      sources: sources.chosen(),
    };
    if (id) {
      await request("PATCH", `${API}/${id}`, fields);
      if (files.files.size) await put(`${API}/${id}/files`, files.form([]));
      else if (dropFiles.checked) await remove(`${API}/${id}/files`);
    } else {
      await post(API, files.body(fields));
      goal.dropDraft();
    }
    await onSaved();
  }

  dialog(id ? t("Edit the schedule") : t("New schedule"), files.catchOn(h(".stack", content)), id ? t("Save") : t("Add schedule"), save);
}

function card(schedule, me, reload) {
  const address = `${API}/${schedule.id}`;
  const [label, verb] = schedule.status === "paused" ? [t("Resume"), "resume"] : [t("Pause"), "pause"];
  const drop = () => dialog(t("Remove this schedule?"), h("p", t("Its runs are kept.")), t("Remove"), () => remove(address).then(reload));
  const facts = [
    `${t("Model")}: ${schedule.model}`,
    `${t("Ask me")}: ${ASKING[schedule.approve]}`,
    `${t("If the last run is still going")}: ${OVERLAPS[schedule.overlap]}`,
    ...Object.entries(LIMITS).map(([name, title]) => schedule.limits[`max_${name}`] != null && `${title}: ${schedule.limits[`max_${name}`]}`),
    schedule.skipped && t("{0} skipped", schedule.skipped),
    ...schedule.files,
    ...schedule.sources,
  ];
  const outcome = (run) => h("a.tag", { href: `/runs/${run.id}` }, statusChip(run), h("small", when(run.started)));
  return h(
    "article.card.stack.tight",
    h(".row.between", h("h2.clip", { title: titleOf(schedule) }, titleOf(schedule)), chip(...STATUSES[schedule.status])),
    h("p", inWords(schedule), schedule.next && ` · ${t("Next: {0}", inItsZone(schedule))}`),
    h("small", facts.filter(Boolean).join(" · ")),
    schedule.problem && h("p.banner", t("Could not start: {0}", said(schedule.words))),
    schedule.outcomes.length > 0 && h(".row.wrap", schedule.outcomes.map(outcome)),
    h(
      ".row.end.wrap",
      button(t("Remove"), drop, "quiet"),
      schedule.status !== "ended" && button(label, () => post(`${address}/${verb}`).then(reload)),
      button(t("Edit"), () => editor(me, schedule, reload)),
      button(t("Run now"), async () => navigate(`/runs/${(await post(`${address}/runs`)).id}`)),
    ),
  );
}

function inItsZone({ next, zone }) {
  // The server has done the zone's arithmetic, so only the clock's face is formatted here.
  const face = new Date(`${next.slice(0, 19)}Z`).toLocaleString(language, { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" });
  return `${face} (${zone})`;
}
