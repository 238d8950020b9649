// Setting chat channels up, and pairing a person's chat with their account.
import { button, dialog, field, fill, h, secretBox } from "../dom.js";
import { chip } from "../format.js";
import { get, post, put, remove } from "../http.js";
import { language, t } from "../language.js";

const NAMES = { telegram: "Telegram", webhook: "Webhook", feishu: t("Feishu"), lark: "Lark", dingtalk: t("DingTalk"), slack: "Slack", discord: "Discord", matrix: "Matrix", email: t("E-mail") };
const SECRETS = { token_env: t("Token"), app_token_env: t("App-level token"), secret_env: t("Secret"), password_env: t("Password") };
const FIELDS = {
  base_url: t("Address (optional)"), reply_url: t("The address of your bridge"), homeserver: t("Homeserver (https://...)"),
  user: t("The bot's user name"), address: t("The bot's address"), authserv_id: t("The first word of Authentication-Results"),
};
const titled = (name) => NAMES[name] ?? name;

export async function channels() {
  const list = h(".stack");
  const load = async () => fill(list, (await get(`/ui/channels?language=${language}`)).map((channel) => card(channel, load)));
  await load();
  return [h("p.muted", t("Give tasks and answer questions from a chat. A change here takes a restart of the server.")), list];
}

function card(channel, reload) {
  const title = titled(channel.name);
  const drop = () => dialog(t("Remove {0}", title), h("p", t("Its saved secrets go too.")), t("Remove"), () => remove(`/ui/channels/${channel.name}`).then(reload));
  return h(
    "article.card.row.wrap",
    h("h2.grow", title),
    channel.needs_restart ? chip("warn", t("Restart the server to apply")) : channel.configured && chip("good", t("Set up")),
    channel.configured && button(t("Remove"), drop, "quiet"),
    button(channel.configured ? t("Change") : t("Connect"), () => setUp(channel, reload)),
  );
}

function setUp(channel, reload) {
  const inputs = (table, make) => Object.entries(table).map(([key, about]) => [key, make(key, about)]);
  const values = (pairs) => Object.fromEntries(pairs.map(([key, element]) => [key, element.querySelector("input").value]));
  const fields = inputs(channel.fields, (key, { label, value }) => field(FIELDS[key] ?? label, h("input", { value, required: key !== "base_url", autocapitalize: "none" })));
  const secrets = inputs(channel.secrets, (key, saved) =>
    field(SECRETS[key] ?? t("Secret"), h("input", { type: "password", autocomplete: "new-password", required: !saved, placeholder: saved && t("Saved. Paste another to replace it.") })),
  );
  const groups = h("input", { value: channel.groups.join(", ") });
  const content = [
    h("ol.steps", channel.steps.map((step) => h("li", step))),
    channel.permissions.length > 0 && h("div", h("small", t("Permissions")), h("pre", channel.permissions.join("\n"))),
    [...secrets, ...fields.toReversed()].map(([, element]) => element),
    field(t("Groups (optional)"), groups, t("The ids of the groups in which it answers, or * for all.")),
  ];
  dialog(titled(channel.name), content, t("Test and save"), async () => {
    const { bot } = await put(`/ui/channels/${channel.name}`, { fields: values(fields), secrets: values(secrets), groups: groups.value.split(/[\s,，]+/).filter(Boolean) });
    await reload();
    dialog(t("Connected as {0}", bot), [h("p", t("Restart the server. Then send this to the bot, within an hour:")), await pairingCode()]);
  });
}

const pairingCode = async () => secretBox(`!pair ${(await post("/ui/pairings")).code}`);

export async function pairings() {
  const element = h("div");

  async function load() {
    const { channels, paired } = await get("/ui/pairings");
    const pair = async () => dialog(t("Pair a chat"), [h("p", t("Send this to the bot, within an hour:")), await pairingCode()]);
    const unpair = (who) => button(t("Unpair"), () => remove(`/ui/pairings?${new URLSearchParams({ who })}`).then(load), "quiet");
    const rows = Object.entries(paired).map(([who, name]) => h(".row", h("span.grow.clip", `${titled(who.split(":")[0])} · ${name || who}`), unpair(who)));
    const head = h(".row", h("h2", t("Chat")), h("span.muted.grow.clip", channels.map(titled).join(", ")), button(t("Pair a chat"), pair));
    fill(element, channels.length + rows.length > 0 && h("section.card.stack", head, rows));
  }

  await load();
  return element;
}
