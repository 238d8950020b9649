// The side panels, and the plan's editor.
import { button, dialog, fill, h } from "../dom.js";
import { clock, count, duration, money } from "../format.js";
import { request } from "../http.js";
import { t } from "../language.js";

const MARKS = {
  pending: ["", t("Not started")],
  active: ["", t("In progress")],
  verified: ["✓", t("Checked")],
  unverified: ["?", t("Done")],
  failed: ["!", t("Not finished")],
};

export function planPanel(view) {
  const { run } = view;
  const mayEdit = view.api && !view.at && run.plan.length > 0;
  const branch = (parent) => {
    const children = run.plan.filter((milestone) => milestone.parent === parent);
    return children.length > 0 && h("ol.plan", children.map((m) => step(m, run.proofs[m.id], branch(m.id))));
  };
  const checks = Object.entries(run.checks).map(([check, proof]) =>
    step({ title: check, status: proof ? (proof.passed ? "verified" : "failed") : "pending" }, proof),
  );
  return [
    h(".row.between", h("h2", t("Plan")), mayEdit && button(t("Edit"), () => editLivePlan(view), "quiet")),
    branch(null) || h("p.muted", run.status === "running" ? t("Making a plan…") : t("No plan")),
    checks.length > 0 && [h("h2", t("Your checks")), h("ol.plan", checks)],
  ];
}

function step(milestone, proof, parts) {
  const [mark, label] = MARKS[milestone.status];
  const part = (title, content) => h("div", h("small", title), content);
  const detail = h(
    ".stack.tight",
    milestone.goal && h("p.text.muted", milestone.goal),
    milestone.check && part(t("Check"), h("pre", milestone.check)),
    milestone.failed_check && part(t("An earlier check failed and was changed"), h("pre", milestone.failed_check)),
    proof && part(t("Proof"), h("pre.output", [proof.passed ? t("Passed") : t("Failed"), proof.output].join("\n").trim())),
  );
  const summary = h("summary", h("span.mark", { "aria-hidden": "true" }, mark), h("span", milestone.title, h("small", label)));
  return h(`li.${milestone.status}`, h("details", summary, detail), parts);
}

export const meter = (label, used, most, format) =>
  h(
    ".spend",
    h(".row.between", h("span", label), h("span.figure", format(used), h("span.muted", ` / ${format(most)}`))),
    h("progress", { max: most || 1, value: used ?? 0, "aria-label": label }),
  );

export function spendPanel(view) {
  const { usage, limits, elapsed } = view.run;
  return [
    h("h2", t("Budget")),
    meter(t("Cost"), usage.cost, limits.cost, money),
    meter(t("Tokens"), usage.input_tokens + usage.output_tokens, limits.tokens, count),
    meter(t("Steps"), usage.steps, limits.steps, count),
    meter(t("Time"), elapsed + view.quiet(), limits.time, view.quiet() ? clock : duration),
  ];
}

function editLivePlan(view) {
  let opened = view.run.editable_plan;
  editPlan(opened, (milestones) => {
    if (JSON.stringify(opened) !== JSON.stringify(view.run.editable_plan)) {
      opened = view.run.editable_plan;
      throw new Error(t("The run has moved on. Remove the milestones that have started since, then save again."));
    }
    return request("PUT", `${view.api}/plan`, { milestones });
  });
}

export function editPlan(drafts, save) {
  const milestones = structuredClone(drafts);
  const hint = h("p.muted", t("Finished milestones, and the one in progress, stay as they are."));
  dialog(t("Edit the plan"), [hint, draftList(milestones)], t("Save and continue"), () => save(milestones));
}

function draftList(drafts) {
  const element = h(".stack");
  const change = (...splice) => (drafts.splice(...splice), draw());
  const draw = () => fill(element, drafts.map(editor), button(t("Add a milestone"), () => change(drafts.length, 0, { title: "" })));

  function editor(draft, index) {
    const input = (tag, key, label, more) =>
      h(tag, { value: draft[key], placeholder: label, "aria-label": label, oninput: (event) => (draft[key] = event.target.value), ...more });
    const up = index > 0 && button(t("Move up"), () => change(index - 1, 2, draft, drafts[index - 1]), "quiet");
    return h(
      "fieldset.stack.tight",
      h(".row", input("input", "title", t("Title"), { required: true }), up, button(t("Remove"), () => change(index, 1), "quiet")),
      input("textarea", "goal", t("Goal"), { rows: 2 }),
      input("textarea.mono", "check", t("A command that passes once it is done"), { rows: 1 }),
      draft.milestones && draftList(draft.milestones),
    );
  }

  return draw();
}
