import { Attachments } from "../attachments.js";
import { button, checkbox, dialog, empty, field, fill, h, heading, navigate, tick, uploadButton } from "../dom.js";
import { chip, timezone } from "../format.js";
import { get, post, remove } from "../http.js";
import { t } from "../language.js";
import { sourceChoice } from "../source-choice.js";
import { editor } from "./schedules.js";

const API = "/api/v1/recipes";
const addressOf = (name) => `${API}/${encodeURIComponent(name)}`;

export default async function recipes({ me }) {
  const list = h(".stack");

  async function load() {
    const found = await get(API);
    const none = empty(t("Nothing here yet"), t("Open a finished run, and save it as a recipe."));
    fill(list, found.length ? found.map((recipe) => card(recipe, me, load)) : none);
  }

  await load();
  const title = heading(t("Recipes"), t("Jobs that repeat on new files with no model."));
  return h(".narrow.stack", h(".row.between.wrap", title, uploadButton(t("Import a recipe"), (body) => post(`${API}/imports`, body).then(load))), list);
}

export function saveDialog(run) {
  const name = h("input", { required: true, maxlength: 50 });
  const [carry, replace] = [h("input"), checkbox()];
  const hint = t("Usually left empty. If each period starts from a file of the last, such as unpaid bills, write that file's name, then = and the name of the input that it replaces.");
  const content = [
    field(t("Recipe name"), name, t("Letters, digits and dashes")),
    field(t("A file to carry into the next period (optional)"), carry, hint),
    tick(t("Replace the recipe of that name"), replace),
  ];
  dialog(t("Save as a recipe"), content, t("Save"), async () => {
    const fields = { run: run.id, name: name.value.trim(), carry: [carry.value.trim()].filter(Boolean), replace: replace.checked, timezone };
    navigate(`/runs/${(await post(API, fields)).id}`);
  });
}

function card(recipe, me, reload) {
  const address = addressOf(recipe.name);
  const drop = () => dialog(t("Remove {0}", recipe.name), h("p", t("Its versions go too. Its runs stay.")), t("Remove"), () => remove(address).then(reload));
  return h(
    "article.card.stack.tight",
    h(".row.between", h("h2", recipe.name), chip("plain", t("Version {0}", recipe.version))),
    h("p", recipe.goal),
    h("details", h("summary", t("Script")), h("pre", recipe.script)),
    h(
      ".row.end.wrap",
      button(t("Remove"), drop, "quiet"),
      recipe.version > 1 && button(t("Roll back"), () => post(`${address}/rollback`).then(reload), "quiet"),
      h("a", { href: `${address}/export`, download: true }, t("Export")),
      me.features.includes("schedules") && button(t("Schedule it"), () => editor(me, { recipe }, () => navigate("/schedules"))),
      button(t("Run the recipe"), () => runDialog(recipe, me), "primary"),
    ),
  );
}

export const runByName = async (name, me) => runDialog(await get(addressOf(name)), me);

function runDialog(recipe, me) {
  const files = new Attachments(me);
  const sources = sourceChoice(me);
  const needed = recipe.inputs.filter((input) => !input.kept).map((input) => input.name);
  const hint = needed.length > 0 && [h("p.muted", t("It needs files like: {0}", needed.join(", "))), files.element, h(".row", files.button)];
  dialog(recipe.name, files.catchOn(h(".stack", hint, sources.element)), t("Run the recipe"), async () => {
    navigate(`/runs/${(await post(`${addressOf(recipe.name)}/runs`, files.body({ timezone, sources: sources.chosen() }))).id}`);
  });
}
