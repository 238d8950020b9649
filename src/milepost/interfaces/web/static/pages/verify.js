// Hands in work that a person or another agent made, to have it checked.
import { Attachments } from "../attachments.js";
import { field, form, h, navigate, submit } from "../dom.js";
import { keepDraft } from "../drafts.js";
import { timezone } from "../format.js";
import { post } from "../http.js";
import { t } from "../language.js";

export default function verifyPage({ me }) {
  const [results, inputs] = [new Attachments(me), new Attachments(me)];
  const goal = keepDraft(h("textarea", { rows: 2, required: true, placeholder: t("For example: total sales for August, by region, without refunds.") }), "verify");
  const place = (files, title, hint) =>
    files.catchOn(h(".dropzone.stack.tight", { role: "group", "aria-label": title }, h(".row.between", h("div", h("h2", title), h("small", hint)), files.button), files.element));

  async function start() {
    if (!results.files.size) throw new Error(t("Add the work to check first."));
    const work = [...results.files].map((file) => ["results", file]);
    const run = await post("/api/v1/verifications", inputs.form([["goal", goal.value], ["timezone", timezone], ...work]));
    goal.dropDraft();
    navigate(`/runs/${run.id}`);
  }

  const lead = t("Milepost works the figures out again from the data, and says whether you can forward it. Your files are not changed.");
  return h(
    ".narrow.stack",
    h(".heading.hero", h("h1", t("Check finished work")), h("p.muted", lead)),
    form(
      "card.stack.new-task",
      start,
      place(results, t("The work to check"), t("A report, workbook or slides, made by a person or another agent.")),
      place(inputs, t("What it was made from"), t("The data behind it. Without that, its figures cannot be worked out again.")),
      field(t("What was it meant to do?"), goal),
      h(".row.end", submit(t("Check it"))),
    ),
  );
}
