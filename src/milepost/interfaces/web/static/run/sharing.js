// Read-only links and exports, with a preview of what each would hold.
import { action, button, checkbox, coalesced, dialog, field, fill, h, secretBox, select, tick } from "../dom.js";
import { when } from "../format.js";
import { get, post, remove } from "../http.js";
import { said, t } from "../language.js";
import { Leaving } from "./leaving.js";

const LIFETIMES = { 1: t("After a day"), 7: t("After a week"), 30: t("After 30 days"), "": t("Never") };
const inHex = (text) => Array.from(new TextEncoder().encode(text), (byte) => byte.toString(16).padStart(2, "0")).join("");
const contents = ({ history, inputs }) => [t("Result"), history && t("History"), inputs && t("Inputs")].filter(Boolean).join(", ");

export async function shareDialog({ api, base, run }) {
  const [list, fresh] = [h(".stack.tight"), h("div")];
  const name = h("input", { maxlength: 100 });
  const [history, inputs] = [checkbox(), checkbox()];
  const lifetime = select(null, LIFETIMES, "");
  const [open, steps] = [h("a", { target: "_blank" }, t("Open the preview")), h("p")];
  const leaving = new Leaving(base, () => ({ history: history.checked, inputs: inputs.checked }), describe);

  function describe() {
    const { choices } = leaving;
    open.href = `/runs/${run.id}/as/${inHex(JSON.stringify(choices))}`;
    const whole = choices.inputs && !choices.leave_out.length;
    const withSteps = whole ? t("The goal, each answer, and every step with its output.") : t("The goal, each answer, and every step. Output that may quote a file left out is hidden.");
    fill(steps, choices.history ? withSteps : t("The goal, and each answer with its receipt, but not your follow-up messages."));
  }

  async function load() {
    const revoke = (link) => button(t("Revoke"), () => remove(`${api}/shares/${link.id}`).then(() => (fill(fresh), load())), "quiet");
    const row = (link) =>
      h(".row", h(".grow", h("p.clip", link.name || when(link.created)), h("small", contents(link), link.expires && [` · ${t("Expires")} `, when(link.expires)])), revoke(link));
    fill(list, (await get(`${api}/shares`)).map(row));
  }

  async function create() {
    const wanted = { name: name.value.trim(), ...leaving.choices, days: +lifetime.value || null };
    fill(fresh, secretBox((await post(`${api}/shares`, wanted)).url)).querySelector("input").focus();
    await load();
  }

  history.onchange = inputs.onchange = () => leaving.look();
  await Promise.all([load(), leaving.look()]);
  dialog(t("Share"), [
    h("p.muted", t("Anyone who has the link and can reach this server can read it.")),
    h(".limits", field(t("Name of the link (optional)"), name), field(t("Expires"), lifetime)),
    tick(t("Include the history"), history, t("The plan, every step, and files as they were earlier")),
    tick(t("Include the inputs"), inputs, t("The files that were handed in, also when changed or copied")),
    h(
      ".stack.tight.well",
      h(".row.between.wrap", h("b", t("The visitor will see")), open),
      steps,
      leaving.element,
      h("small", t("Later answers and files appear too, by the same rules. Secrets and memory are masked.")),
    ),
    button(t("Create a link"), create, "primary"),
    fresh,
    list,
  ]);
}

export async function exportDialog({ api, base }) {
  const inputs = checkbox({ onchange: () => leaving.look() });
  const choice = (name, use) => h("a.choice", { download: true }, h("b", name), h("small", use));
  const links = {
    html: choice(t("Report"), t("One HTML page with the result, plan, steps and changes")),
    bundle: choice(t("Bundle"), t("The log and the files, to import elsewhere")),
    atif: choice(t("Trajectory"), t("ATIF JSON, for evaluation and training tools")),
  };
  const leaving = new Leaving(base, () => ({ history: true, inputs: inputs.checked }), address);
  const altered = h(".leaving", { role: "status" });
  const nameAltered = coalesced(action(async () => fill(altered, (await post(`${base}/alterations`, leaving.choices)).map((words) => h("p.banner", said(words))))), 0);

  function address() {
    nameAltered();
    const paths = ["leave_out", "let_in"].flatMap((name) => leaving.choices[name].map((path) => [name, path]));
    for (const [format, link] of Object.entries(links)) {
      link.href = `${api}/export?${new URLSearchParams([["inputs", inputs.checked], ...paths, ["format", format]])}`;
    }
  }

  await leaving.look();
  dialog(t("Export"), [
    h("p.muted", t("Keys, text that looks like one, and what was read from memory are removed.")),
    tick(t("Include the inputs"), inputs, t("The files that were handed in, and what the steps read and printed")),
    leaving.files.length > 0 && h(".well", leaving.element),
    altered,
    Object.values(links),
  ]);
}
