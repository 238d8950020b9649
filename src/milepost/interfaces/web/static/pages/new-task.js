import { Attachments } from "../attachments.js";
import { button, field, fill, form, h, navigate, select, submit } from "../dom.js";
import { keepDraft } from "../drafts.js";
import { timezone } from "../format.js";
import { post } from "../http.js";
import { t } from "../language.js";
import { sourceChoice } from "../source-choice.js";

export const LIMITS = { cost: t("Cost (US$)"), tokens: t("Tokens"), steps: t("Steps"), time: t("Time (seconds)") };

export const ASKING = { risky: t("Before risky actions"), always: t("Before every action"), never: t("Never") };
const PLANNING = { plan: t("Plan, then work"), review: t("Let me review the plan"), none: t("No plan") };

/** `limits` are the defaults, and `values` what is set, by the fields' names. */
export function limitFields(limits, values = {}, prefix = "max") {
  return Object.entries(LIMITS).map(([name, label]) => {
    const range = name === "cost" ? { min: 0, step: "any" } : { min: 1 };
    return field(label, h("input", { name: `${prefix}_${name}`, value: values[`${prefix}_${name}`], type: "number", placeholder: limits[name], ...range }));
  });
}

export const limitsIn = (element) =>
  Object.fromEntries([...element.querySelectorAll("input[type=number]")].map((input) => [input.name, input.value ? +input.value : null]));

export const modelField = (me, attributes) =>
  field(t("Model"), [h("input", { name: "model", list: "models", ...attributes }), h("datalist", { id: "models" }, me.models.map((value) => h("option", { value })))]);

export function newTask(me) {
  const files = new Attachments(me, "goal");
  const goal = h("textarea.goal", {
    name: "goal",
    rows: 3,
    required: true,
    autofocus: !(me.needs_model && me.is_owner),
    "aria-label": t("Goal"),
    placeholder: t("For example: analyse these sales figures and write a report with charts. Drop files here."),
  });
  keepDraft(goal, "goal");
  const checks = h("textarea.mono", { rows: 2, placeholder: "test -s report.md" });
  const mayChange = h("textarea.mono", { rows: 1, placeholder: "tests/*" });
  const audit = select("audit", { "": t("As configured"), auto: t("When no check tests the figures"), always: t("Always"), never: t("Never") });
  const approve = select("approve", ASKING, me.approve);
  const planning = select(null, PLANNING, me.plan ? (me.review_plan ? "review" : "plan") : "none");
  const model = h("span.grow.muted.clip.model", me.models[0]);
  const nameModel = (event) => fill(model, event.target.value || me.models[0]);
  const options = h(
    ".options",
    { hidden: true },
    modelField(me, { placeholder: me.models[0], oninput: nameModel }),
    field(t("Ask me"), approve),
    field(t("Planning"), planning),
    field(t("Audit"), audit),
    h(".limits", limitFields(me.limits)),
    h(".whole", field(t("Checks"), checks, t("One command a line. The run counts as done only when all pass."))),
    h(".whole", field(t("Meant to change"), mayChange, t("One pattern a line: tests or inputs that the task may rewrite."))),
  );

  async function start() {
    const lines = (name, box) => box.value.split("\n").filter((line) => line.trim()).map((line) => [name, line.trim()]);
    const lists = [...lines("checks", checks), ...lines("may_change", mayChange)];
    const more = { plan: planning.value !== "none", review_plan: planning.value === "review", timezone };
    const run = await post("/api/v1/runs", files.form([...new FormData(element), ...lists, ...Object.entries(more)]));
    [goal, ...settings].forEach((input) => input.dropDraft());
    files.remove([...files.files]);
    sessionStorage.removeItem("sources");
    navigate(`/runs/${run.id}`);
  }

  const more = button(t("Options"), () => (more.ariaExpanded = !(options.hidden = !options.hidden)));
  const sources = sourceChoice(me, JSON.parse(sessionStorage.sources ?? "[]"));
  sources.element.addEventListener("change", () => (sessionStorage.sources = JSON.stringify(sources.chosen())));
  const settings = [...options.querySelectorAll("input, select, textarea")].map((input, at) => keepDraft(input, `option ${at}`));
  options.hidden = !settings.some((input) => input.isRestored);
  more.ariaExpanded = !options.hidden;
  nameModel({ target: settings[0] });
  const buttons = h(".row", files.button, more, model, submit(t("Start")));
  const element = files.catchOn(form("card.stack.new-task", start, goal, files.element, sources.element, options, buttons));
  const lead = t("Milepost plans the work, does it in a sandbox, and works the result out a second time.");
  const other = h(".row.wrap.other-way", h("span.muted", t("Already have a report, from a person or another agent?")), h("a.button", { href: "/verify" }, t("Check finished work")));
  return h("section.stack", h(".heading.hero", h("h1", t("What should get done?")), h("p.muted", lead)), element, other);
}
