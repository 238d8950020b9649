import { action, button, coalesced, dialog, empty, fill, form, h, heading, lazyDetails, rendered, submit } from "../dom.js";
import { chip, when } from "../format.js";
import { get, post, put, remove } from "../http.js";
import { said, t } from "../language.js";

const LAYERS = { fact: t("Fact"), procedure: t("Procedure"), archive: t("Past run") };
const PAGE = 50;

export default async function memory() {
  const list = h(".stack");
  let offset = 0;

  async function load() {
    const entries = await get(`/ui/memory?${new URLSearchParams({ search: search.value, offset, limit: PAGE + 1 })}`);
    const turn = (label, step) => button(label, () => ((offset += step), load().then(() => search.focus())));
    const pager = h(".row.end", offset > 0 && turn(t("Newer"), -PAGE), entries.length > PAGE && turn(t("Older"), PAGE));
    const none = empty(t("Nothing here yet"), t("Runs add what they learn, each entry with the call that showed it."));
    fill(list, entries.length ? entries.slice(0, PAGE).map((entry) => card(entry, load)) : none, pager);
  }

  const reload = coalesced(action(load), 300);
  const search = h("input", { type: "search", placeholder: t("Search memory"), "aria-label": t("Search memory"), oninput: () => ((offset = 0), reload()) });
  const text = h("input", { required: true, placeholder: t("Something to remember"), "aria-label": t("Something to remember") });
  const add = async () => {
    await post("/ui/memory", { text: text.value });
    text.value = search.value = "";
    offset = 0;
    await load();
  };
  await load();
  const title = heading(t("Memory"), t("What Milepost carries from one run to the next."));
  return h(".narrow.stack", title, form("row", add, text, submit(t("Add"))), search, list);
}

const readable = ({ parts, text }) => (parts.length ? parts.map(said).join("\n") : text);

function card(entry, reload) {
  const address = `/ui/memory/${encodeURIComponent(entry.id)}`;
  const echoes = entry.layer !== "archive" && h("p.muted", t("Past runs that say the old thing are no longer recalled. The runs themselves stay."));
  const forget = () => dialog(t("Forget this?"), [h("p.text", readable(entry)), echoes], t("Forget"), () => remove(address).then(reload));
  const edit = () => {
    const text = h("textarea", { required: true, value: entry.text, "aria-label": t("Something to remember") });
    dialog(t("Correct this entry"), [text, echoes], t("Save"), () => put(address, { text: text.value }).then(reload));
  };
  const evidence = async () => {
    const [started, finished] = await get(`${address}/evidence`);
    return h(".stack.tight", rendered(started.html), h("pre.output", finished.output));
  };
  return h(
    "article.card.stack.tight",
    h("p.text", readable(entry)),
    entry.call && lazyDetails(t("Evidence"), evidence),
    h(
      ".row.wrap",
      chip("plain", LAYERS[entry.layer]),
      entry.untrusted && chip("warn", t("Needs review")),
      h("small.grow", when(entry.date), entry.project && ` · ${entry.project}`),
      entry.run && h("a", { href: `/runs/${encodeURIComponent(entry.run)}` }, t("Open the run")),
      entry.untrusted && button(t("Approve"), () => post(`${address}/approve`).then(reload)),
      entry.layer !== "archive" && button(t("Edit"), edit, "quiet"),
      button(t("Forget"), forget, "quiet"),
    ),
  );
}
