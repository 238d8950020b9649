// The run's buttons, and their smaller dialogs.
import { Attachments } from "../attachments.js";
import { button, dialog, field, h, navigate } from "../dom.js";
import { isGoing, timezone } from "../format.js";
import { post } from "../http.js";
import { said, t } from "../language.js";
import { limitFields, limitsIn, modelField } from "../pages/new-task.js";
import { deleteDialog } from "./deleting.js";
import { handedIn } from "./handed-in.js";
import { exportDialog, shareDialog } from "./sharing.js";

const MENDED_IN_SETTINGS = /^model\.(auth|quota|unknown|rejected|unreachable|unreadable|no_key|overflow)$/;

export function controls(view) {
  const { api, run } = view;
  const { features } = view.me;
  const isWork = run.status === "done" && !run.action;
  // A fixed step takes no message, so nothing is left for another model to do.
  const isOver = run.action && (run.status === "done" || run.is_dead_end);
  const distil = async () => navigate(`/runs/${(await post("/ui/skills", { run: run.id })).id}`);
  return h(
    ".row.wrap",
    !isGoing(run) && button(t("Delete"), () => deleteDialog(view), "quiet"),
    !isGoing(run) && run.status !== "waiting" && !isOver && button(t("Change model"), () => modelDialog(view), "quiet"),
    isWork && features.includes("memory") && run.verified && button(t("Make a skill"), distil),
    isWork && features.includes("recipes") && run.verdict !== "disputed" && button(t("Save as a recipe"), async () => (await import("../pages/recipes.js")).saveDialog(view)),
    button(t("Export"), () => exportDialog(view)),
    button(t("Share"), () => shareDialog(view)),
  );
}

export function stopOrResume(view) {
  const { api, run } = view;
  const resume = run.status === "limit" && !run.words.code.startsWith("limit.daily") ? () => raiseLimits(view) : () => post(`${api}/resume`);
  return isGoing(run) ? button(t("Stop"), () => post(`${api}/stop`)) : run.status !== "done" && !run.is_dead_end && button(t("Resume"), resume, "primary");
}

/** What the card of a run offers when it has saved or run a recipe. */
export function nextPeriod({ api, me, run }) {
  if (!api || !["save_recipe", "run_recipe"].includes(run.action) || !me.features.includes("recipes")) return null;
  const open = async () => (await import("../pages/recipes.js")).runByName(run.subject, me);
  return h(".row", button(t("Run it on new files"), open, run.action === "save_recipe" ? "primary" : "plain"));
}

/** What the card of a recipe's run offers when that has failed. */
export function anotherTry(view) {
  const { api, me, run } = view;
  if (!api || run.action !== "run_recipe" || !me.features.includes("recipes")) return null;
  const open = async () => (await import("../pages/recipes.js")).runByName(run.subject, me, await handedIn(view));
  return h(".row.remedies", button(t("Try again with more or other files"), open, "primary"));
}

/** What the card of a run offers when its model has let it down. */
export function remedies(view, code) {
  if (!view.api || view.run.is_dead_end || !code.startsWith("model.")) return null;
  const isSetting = MENDED_IN_SETTINGS.test(code);
  const mend = async () => (await import("../pages/model.js")).mendDialog(view.run);
  return h(
    ".row.wrap.remedies",
    !isSetting && button(t("Try again"), () => post(`${view.api}/resume`), "primary"),
    isSetting && (view.me.is_owner ? button(t("Mend it and go on"), mend, "primary") : h("p.muted", t("The owner can mend this under Settings."))),
    button(t("Use another model"), () => modelDialog(view)),
  );
}

function modelDialog(view) {
  const choice = modelField(view.me, { placeholder: view.run.model, required: true });
  const name = () => choice.querySelector("input").value.trim();
  if (["done", "stuck"].includes(view.run.status) || view.run.is_dead_end) {
    const hint = h("p.muted", t("It takes over with your next message."));
    return dialog(t("Change model"), [choice, hint], t("Save"), () => (view.nextModel = name()));
  }
  dialog(t("Change model"), choice, t("Resume"), () => post(`${view.api}/resume`, { model: name() }));
}

function raiseLimits({ api, run }) {
  const fields = h(".limits", limitFields(run.limits));
  dialog(t("Raise the budget"), [h("p.muted", said(run.words)), fields], t("Resume"), () => post(`${api}/resume`, limitsIn(fields)));
}

export function forkDialog(view, at) {
  const message = h("textarea", { rows: 3 });
  const [files, model] = [new Attachments(view.me), modelField(view.me, { placeholder: view.run.model })];
  const content = [
    h("p.muted", t("A new run starts with the conversation and files as they were after event {0}.", at)),
    files.catchOn(field(t("What should go differently? (optional)"), message)),
    files.element,
    h(".row", files.button),
    model,
  ];
  dialog(t("Fork from here"), content, t("Fork"), async () => {
    const fields = { at, message: message.value.trim() || null, model: model.querySelector("input").value.trim() || null, timezone };
    const fork = await post(`${view.api}/forks`, files.body(fields));
    navigate(`/runs/${fork.id}`);
  });
}
