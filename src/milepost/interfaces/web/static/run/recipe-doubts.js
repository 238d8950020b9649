// What can be done about the doubts of a recipe's run, which has no model to tell.
import { Attachments } from "../attachments.js";
import { button, dialog, field, h, navigate } from "../dom.js";
import { timezone } from "../format.js";
import { get, post } from "../http.js";
import { t } from "../language.js";
import { sourceChoice } from "../source-choice.js";

const FIRST_SNAPSHOT = 2;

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
    h("p", t("The recipe {0} runs again on these files, and from then on takes this as usual, with no warning. Roll back, under Recipes, undoes that.", run.subject)),
    othersStay && h("p.banner", t("The other doubts will stay.")),
  ];
  dialog(t("Accept these changes"), content, t("Accept"), async () => navigate(`/runs/${(await post("/api/v1/recipes/acceptances", { run: run.id })).id}`));
}

async function taskDialog(doubts, view) {
  const [recipe, inputs] = await Promise.all([get(`/api/v1/recipes/${encodeURIComponent(view.run.subject)}`), handedIn(view)]);
  const asked = t("Do this for the files that are handed in now, and for their period. Look into these doubts too:");
  const goal = h("textarea", { rows: 9, required: true, value: [recipe.goal, "", asked, ...doubts.map(({ text }) => `- ${text}`)].join("\n") });
  const [files, sources] = [new Attachments(view.me), sourceChoice(view.me)];
  files.add(inputs);
  const kept = recipe.inputs.filter((input) => input.kept).map((input) => input.name);
  const hint = kept.length > 0 && h("p.banner", t("The recipe supplies these itself, so add them here: {0}", kept.join(", ")));
  const content = files.catchOn(h(".stack", field(t("Goal"), goal), files.element, hint, h(".row", files.button), sources.element));
  dialog(t("Open a task on these files"), content, t("Start"), async () => {
    navigate(`/runs/${(await post("/api/v1/runs", files.body({ goal: goal.value, sources: sources.chosen(), timezone }))).id}`);
  });
}

/** As they were before the run. Only a zip can hand in a folder. */
async function handedIn(view) {
  const fetched = async (name, what, path) => {
    const response = await fetch(view.address(what, path, FIRST_SNAPSHOT));
    if (!response.ok) throw new Error(t("{0} could not be fetched.", name));
    return new File([await response.blob()], name);
  };
  const all = await get(view.address("files", "", FIRST_SNAPSHOT));
  return Promise.all(all.some(({ kind }) => kind === "folder") ? [fetched("inputs.zip", "archive")] : all.map(({ path }) => fetched(path, "files", path)));
}
