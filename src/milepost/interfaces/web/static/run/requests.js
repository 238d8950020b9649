// Cards for the questions, approvals and plan reviews that wait for the user.
import { Attachments } from "../attachments.js";
import { button, field, fill, form, h, rendered, submit } from "../dom.js";
import { keepDraft } from "../drafts.js";
import { post } from "../http.js";
import { said, t } from "../language.js";
import { editPlan } from "./plan.js";

export class Requests {
  constructor(view) {
    this.view = view;
    this.cards = new Map();
    this.element = h(".stack", { "aria-live": "polite" });
  }

  /** A card stays as it is while its request is open, so that nothing typed is lost. Only a plan's outline follows edits. */
  draw() {
    const { run, api, at } = this.view;
    const open = api && !at ? run.pending : [];
    for (const [name, card] of this.cards) {
      if (!open.some((asked) => asked.request === name) && this.cards.delete(name)) card.remove();
    }
    for (const asked of open.filter(({ request }) => !this.cards.has(request))) {
      const answer = (fields, files) => {
        const body = { request: asked.request, ...fields };
        return post(`${api}/answers`, files?.body(body) ?? body);
      };
      const card = { question, approval: asked.name === "network" && asked.host ? host : approval, plan }[asked.kind](asked, rendered(run.pending_html[asked.request], this.view), answer, this.view);
      this.cards.set(asked.request, card);
      this.element.append(card);
    }
    for (const asked of open) this.cards.get(asked.request).follow?.(asked);
  }
}

const card = (title, send, ...content) => form("card.stack.request", send, h("h2", title), content);
const remark = () => h("input", { placeholder: t("Add a note (optional)"), "aria-label": t("Add a note (optional)") });

/** Enter in the note must not count as a yes: the note may be the reason for a no. */
const decision = (title, ...content) => h(".card.stack.request", h("h2", title), content);

function question(asked, shown, answer, view) {
  const text = h("textarea", { rows: 2, required: true, "aria-label": t("Your answer"), placeholder: t("Your answer") });
  keepDraft(text, `${view.run.id} ${asked.request}`);
  const files = new Attachments(view.me);
  const buttons = h(".row.end", files.button, submit(t("Answer")));
  const choices = asked.choices?.length > 0 && h(".row.wrap", asked.choices.map((choice, at) => button(choice, () => answer({ text: String(at + 1) }))));
  const send = () => (text.value.trim() ? answer({ text: text.value }, files).then(text.dropDraft) : ((text.value = ""), text.reportValidity()));
  const words = view.run.pending_words[asked.request];
  return files.catchOn(card(t("Milepost has a question"), send, words ? h("p.text", said(words)) : shown, choices, text, files.element, buttons));
}

function approval(asked, shown, answer, view) {
  const [note, body] = [remark(), h(".stack.tight", shown)];
  const readers = [];

  function edit(event) {
    event.target.remove();
    const fields = Object.entries(asked.arguments).map(([name, value]) => {
      const isText = typeof value === "string";
      const input = h("textarea.mono", { value: isText ? value : JSON.stringify(value), spellcheck: "false" });
      readers.push(() => [name, isText ? input.value : parse(name, input.value)]);
      return field(name, input);
    });
    fill(body, fields);
  }

  function allow(nextCalls) {
    const edited = Object.fromEntries(readers.map((read) => read()));
    const differs = readers.length > 0 && JSON.stringify(edited) !== JSON.stringify(asked.arguments);
    return answer({ text: note.value, arguments: differs ? edited : null, next_calls: nextCalls });
  }

  const buttons = h(
    ".row.end.wrap",
    button(t("Edit"), edit, "quiet"),
    button(t("Deny"), () => answer({ approved: false, text: note.value })),
    button(t("Allow, and the next 5"), () => allow(5)),
    button(t("Allow"), () => allow(0), "primary"),
  );
  return decision(t("Allow {0}?", asked.name), h("p.muted", said(view.run.pending_words[asked.request])), body, note, buttons);
}

function host(asked, shown, answer, view) {
  const note = remark();
  const buttons = h(
    ".row.end.wrap",
    button(t("Deny"), () => answer({ approved: false, text: note.value })),
    button(t("Always allow"), () => answer({ text: note.value, keep: true })),
    button(t("Allow for this task"), () => answer({ text: note.value }), "primary"),
  );
  return decision(t("Send this to {0}?", asked.host), h("p.muted", said(view.run.pending_words[asked.request])), shown, note, buttons);
}

function plan(_asked, _shown, answer) {
  const [note, body] = [remark(), h("div")];
  let shown = null;
  const outline = (drafts) =>
    h("ol", drafts.map((draft) => h("li", h("b", draft.title), h("p.muted", draft.goal), draft.check && h("pre", draft.check), draft.milestones && outline(draft.milestones))));
  const buttons = h(
    ".row.end.wrap",
    button(t("Edit"), () => editPlan(shown, (milestones) => answer({ text: note.value, arguments: { milestones } })), "quiet"),
    button(t("Plan again"), () => answer({ approved: false, text: note.value })),
    button(t("Go ahead"), () => answer({ text: note.value }), "primary"),
  );
  const follow = ({ arguments: { milestones } }) => JSON.stringify(shown) === JSON.stringify(milestones) || fill(body, outline((shown = milestones)));
  return Object.assign(decision(t("Go ahead with this plan?"), body, note, buttons), { follow });
}

function parse(name, text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(t("{0} must be valid JSON.", name));
  }
}
