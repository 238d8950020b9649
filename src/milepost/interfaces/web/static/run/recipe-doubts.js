// What can be done about the doubts of a recipe's run, which has no model to tell.
import { Attachments } from "../attachments.js";
import { button, dialog, field, h, navigate } from "../dom.js";
import { timezone } from "../format.js";
import { get, post } from "../http.js";
import { language, t } from "../language.js";
import { sourceChoice } from "../source-choice.js";
import { handedIn } from "./handed-in.js";

export function recipeRemedies(doubts, kinds, seq, view) {
  if (!view.api || !view.me.features.includes("recipes")) return null;
  const unusual = doubts.filter((_, at) => kinds[at] === "input_suspect");
  // Accepting settles no dispute, and would make the recipe take faulty files as usual.
  const canAccept = unusual.length > 0 && !doubts.some(({ disputes }) => disputes);
  const again = async () => (await import("../pages/recipes.js")).runByName(view.run.subject, view.me);
  return h(
    ".remedy.ways.stack.tight",
    { "data-stop": seq },
    h("p.advice", t("If a file is at fault, correct it and run the recipe again. Or have a task do the job on these files and look into the doubts.")),
    h(
      ".row.wrap",
      button(t("Run it on corrected files"), again),
      button(t("Open a task on these files"), () => taskDialog(doubts, view)),
      canAccept && button(t("Accept these changes"), () => acceptDialog(unusual, unusual.length < doubts.length, view)),
    ),
  );
}

function acceptDialog(unusual, othersStay, { run }) {
  const content = [
    unusual.map(({ text }) => h("p.text.well", text)),
    h("p", t("The recipe {0} runs again on these files. Lasting changes, such as a new category, are usual from then on, with no warning. Roll back, under Recipes, undoes that. An incomplete period, and the rows that it lacks, are accepted for this run only.", run.subject)),
    othersStay && h("p.banner", t("The other doubts will stay.")),
  ];
  dialog(t("Accept these changes"), content, t("Accept"), async () => navigate(`/runs/${(await post("/api/v1/recipes/acceptances", { run: run.id })).id}`));
}

async function taskDialog(doubts, view) {
  const [recipe, inputs] = await Promise.all([get(`/api/v1/recipes/${encodeURIComponent(view.run.subject)}`), handedIn(view)]);
  // A goal's start is its title in the list, so it opens with what tells this period from the recipe's own.
  const isOld = (name) => recipe.inputs.some((input) => input.name === name);
  const names = inputs.map(({ name }) => name).sort((one, other) => isOld(one) - isOld(other));
  const lead = names.length ? t("{0}: do the job below on these files, and for their period.", names.join(", ")) : t("{0}: do the job below for the latest period.", new Date().toLocaleDateString(language));
  const lines = [lead, "", recipe.goal, "", t("Look into these doubts too:"), ...doubts.map(({ text }) => `- ${text}`)];
  const goal = h("textarea", { rows: 9, required: true, value: lines.join("\n") });
  const [files, sources] = [new Attachments(view.me), sourceChoice(view.me)];
  files.add(inputs);
  const kept = recipe.inputs.filter((input) => input.kept).map((input) => input.name);
  const hint = kept.length > 0 && h("p.banner", t("The recipe supplies these itself, so add them here: {0}", kept.join(", ")));
  const content = files.catchOn(h(".stack", field(t("Goal"), goal), files.element, hint, h(".row", files.button), sources.element));
  dialog(t("Open a task on these files"), content, t("Start"), async () => {
    navigate(`/runs/${(await post("/api/v1/runs", files.body({ goal: goal.value, sources: sources.chosen(), timezone }))).id}`);
  });
}
