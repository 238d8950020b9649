import { Attachments } from "../attachments.js";
import { button, checkbox, dialog, empty, field, fill, h, heading, navigate, tick, uploadButton } from "../dom.js";
import { chip, timezone } from "../format.js";
import { get, post, remove } from "../http.js";
import { t } from "../language.js";
import { sourceChoice } from "../source-choice.js";
import { editor } from "./schedules.js";

const API = "/api/v1/recipes";
const MOST_KEPT = 50;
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

export async function saveDialog({ run, address }) {
  const handedIn = (await get(address("files"))).filter(({ path, stored, kind }) => kind === "file" && stored && !run.files.includes(path));
  const boxes = handedIn.slice(0, MOST_KEPT).map(({ path }) => checkbox({ value: path }));
  const keeping = h(
    ".stack.tight",
    h("b", t("Files that stay the same (optional)")),
    h("small", t("Tick a look-up file, such as a price list. The recipe keeps it, so you need not hand it in again.")),
    h(".leaving", { role: "group", "aria-label": t("Files that stay the same (optional)") }, boxes.map((box) => tick(box.value, box))),
  );
  const name = h("input", { required: true, maxlength: 50 });
  const [carry, replace] = [h("input"), checkbox()];
  const hint = t("Usually left empty. If each period starts from a file of the last, such as unpaid bills, write that file's name, then = and the name of the input that it replaces.");
  const content = [
    field(t("Recipe name"), name, t("Letters, digits and dashes")),
    boxes.length > 0 && keeping,
    field(t("A file to carry into the next period (optional)"), carry, hint),
    tick(t("Replace the recipe of that name"), replace),
  ];
  dialog(t("Save as a recipe"), content, t("Save"), async () => {
    const keep = boxes.filter((box) => box.checked).map((box) => box.value);
    const fields = { run: run.id, name: name.value.trim(), keep, carry: [carry.value.trim()].filter(Boolean), replace: replace.checked, timezone };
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

export const runByName = async (name, me, given) => runDialog(await get(addressOf(name)), me, given);

function runDialog(recipe, me, given = []) {
  const files = new Attachments(me);
  files.add(given);
  const sources = sourceChoice(me);
  const needed = recipe.inputs.filter((input) => !input.kept).map((input) => input.name);
  const hint = needed.length > 0 && [h("p.muted", t("It needs files like: {0}", needed.join(", "))), files.element, h(".row", files.button)];
  dialog(recipe.name, files.catchOn(h(".stack", hint, sources.element)), t("Run the recipe"), async () => {
    // Each input takes a file of its own, and only a zip can hold several.
    if (files.files.size < needed.length && ![...files.files].some(({ name }) => /\.zip$/i.test(name))) {
      throw new Error(t("Files added: {0} of {1}. It needs one like each of: {2}", files.files.size, needed.length, needed.join(", ")));
    }
    navigate(`/runs/${(await post(`${addressOf(recipe.name)}/runs`, files.body({ timezone, sources: sources.chosen() }))).id}`);
  });
}
