// The owner's choice of model: on the first start, under Settings, and to mend a run.
import { button, dialog, field, fill, form, h, select, submit, toast } from "../dom.js";
import { get, post, put } from "../http.js";
import { t } from "../language.js";

const PROVIDERS = {
  anthropic: "Anthropic", openai: t("OpenAI, or a compatible service"), azure: "Azure OpenAI", gemini: "Google Gemini", deepseek: "DeepSeek",
  qwen: t("Qwen"), glm: t("GLM"), kimi: "Kimi", openrouter: "OpenRouter", ollama: "Ollama", vllm: "vLLM", llamacpp: "llama.cpp",
};

export async function modelCard(title, lead, { onSaved, isFirst } = {}) {
  const { fields, choice, saved } = await modelFields(isFirst);
  const save = async () => {
    await put("/ui/model", choice());
    await saved();
    toast(t("Saved. New runs use this model."));
    onSaved?.();
  };
  return form("card.stack", save, h("h2", title), h("p.muted", lead), fields, h(".row.end", submit(t("Save"))));
}

export async function mendDialog(run) {
  const { fields, choice } = await modelFields();
  const lead = h("p.muted", t("This run goes on with it, and new runs use it too."));
  dialog(t("Mend the model's settings"), [lead, fields], t("Save and go on"), () => post(`/ui/runs/${run.id}/mend`, choice()));
}

/** The first choice starts from a provider, and not from the small model that stands in until then. */
async function modelFields(isFirst) {
  const present = await get("/ui/model");
  const names = Object.fromEntries(Object.keys(present.providers).map((name) => [name, PROVIDERS[name] ?? name]));
  names.local = t("A small model on this machine");
  // With no option of its own, the model in use would be shown as the first provider's.
  const provider = select(null, Object.hasOwn(names, present.provider) ? names : { "": t("Choose a provider"), ...names }, isFirst ? "" : present.provider);
  provider.required = true;
  const inUse = h(".stack.tight");
  const model = h("input", { spellcheck: "false", autocapitalize: "none" });
  const address = h("input", { type: "url" });
  const key = h("input", { type: "password", autocomplete: "new-password" });
  const [input, output] = [0, 1].map(() => h("input", { type: "number", min: 0, step: "any" }));
  const verdict = h("div", { role: "status" });

  const typed = new Set();

  /** Fills in what belongs to the chosen provider, model and address, and leaves what the owner has typed. */
  function follow() {
    const known = present.providers[provider.value];
    const same = provider.value === present.provider;
    const suggest = (box, value) => typed.has(box) || (box.value = value);
    const fixed = present.is_fixed && h("p.banner", t("The server was started with this model. What you save here applies only after it is restarted without that option."));
    fill(inUse, h("p.text", t("In use now: {0}", present.in_use)), fixed);
    details.hidden = !known;
    model.required = Boolean(known);
    suggest(model, same ? present.model : (known?.model ?? ""));
    suggest(address, same ? present.address : "");
    address.placeholder = known?.address ?? "";
    const price = same && model.value === present.model ? present.price : null;
    suggest(input, price?.input ?? "");
    suggest(output, price?.output ?? "");
    const hasKey = (same && address.value === present.address && present.has_key) || (!address.value && known?.has_key);
    key.placeholder = hasKey ? t("Saved. Paste another to replace it.") : known?.self_hosted ? t("Usually none") : "";
    fill(verdict);
  }

  function choice() {
    if (!input.value !== !output.value) throw new Error(t("Give both prices, or neither."));
    const kept = provider.value === present.provider && model.value === present.model && present.price;
    const price = input.value ? { ...kept, input: +input.value, output: +output.value } : null;
    return { provider: provider.value, model: model.value, address: address.value, key: key.value, price };
  }

  async function test() {
    fill(verdict, h("p.muted", t("Asking the model…")));
    try {
      const { price } = await post("/ui/model/test", choice());
      const cost = price ? t("It costs ${0} and ${1} for a million tokens in and out.", +price.input.toFixed(4), +price.output.toFixed(4)) : t("Its price is unknown. Give one, so that costs and limits are right.");
      fill(verdict, h("p.banner.good", `${t("The model answers.")} ${cost}`));
    } catch (error) {
      fill(verdict, h("p.banner", error.message));
    }
  }

  async function saved() {
    Object.assign(present, await get("/ui/model"));
    key.value = "";
    typed.clear();
    follow();
  }

  const details = h(
    ".stack",
    field(t("Model name"), model),
    field(t("Key"), key, t("It stays on the server, and is never shown again.")),
    field(t("Address (optional)"), address, t("The key is sent here. Leave it empty for the provider's own.")),
    h(".limits", field(t("Price of input"), input), field(t("Price of output"), output)),
    h("small", t("US dollars for a million tokens. Leave both empty for the listed price.")),
    h(".row", button(t("Test"), test)),
    verdict,
  );
  provider.addEventListener("change", follow);
  for (const box of [model, address, input, output]) box.addEventListener("input", () => (typed.add(box), follow()));
  follow();
  return { fields: [inUse, field(t("Provider"), provider), details], choice, saved };
}
