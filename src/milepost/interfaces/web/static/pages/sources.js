import { button, checkbox, dialog, empty, field, fill, h, heading, tick } from "../dom.js";
import { chip } from "../format.js";
import { get, post, remove } from "../http.js";
import { t } from "../language.js";

export default async function sources({ me }) {
  const list = h(".stack");

  async function load() {
    const found = await get("/api/v1/sources");
    const advice = me.is_owner ? t("Add a database, and choose it when you start a task.") : t("Only the owner can add a database.");
    fill(list, found.length ? found.map((source) => card(source, load)) : empty(t("Nothing here yet"), advice));
  }

  await load();
  const title = heading(t("Databases"), t("A task can ask the databases that you give it. Their passwords stay on this server."));
  return h(".narrow.stack", h(".row.between.wrap", title, me.is_owner && button(t("Add a database"), () => adder(load), "primary")), list);
}

function adder(onAdded) {
  const name = h("input", { required: true, maxlength: 50 });
  const url = h("input.mono", { required: true, autocomplete: "off", placeholder: "postgresql://user@host:5432/database" });
  const password = h("input", { type: "password", autocomplete: "new-password" });
  const writable = checkbox();
  const content = h(
    ".stack",
    field(t("Name"), name),
    field(t("Database address"), url, t("PostgreSQL, MySQL, MariaDB, SQLite or DuckDB.")),
    field(t("Database password"), password),
    tick(t("Allow writes"), writable, t("You are shown each write, and asked to approve it.")),
  );
  const add = () => post("/ui/sources", { name: name.value.trim(), url: url.value, password: password.value, writable: writable.checked });
  dialog(t("Add a database"), content, t("Add"), () => add().then(onAdded));
}

function card(source, reload) {
  const address = `/ui/sources/${encodeURIComponent(source.name)}`;
  const outcome = h("div", { role: "status" });
  const warning = h("p", t("Its password is forgotten. The database itself is left as it is."));
  const drop = () => dialog(t("Remove {0}", source.name), warning, t("Remove"), () => remove(address).then(reload));

  async function test() {
    fill(outcome);
    const works = ({ dialect, tables }) => h("p", t("It answers: {0}. Tables that can be read: {1}.", dialect, tables));
    fill(outcome, await post(`${address}/test`).then(works, (error) => h("p.banner", error.message)));
  }

  return h(
    "article.card.stack.tight",
    h(".row.between", h("h2.clip", source.name), source.writable ? chip("warn", t("Writes with approval")) : chip("plain", t("Reads only"))),
    h("small.mono.clip", { title: source.url }, source.url),
    outcome,
    h(".row.end", button(t("Remove"), drop, "quiet"), button(t("Test"), test)),
  );
}
