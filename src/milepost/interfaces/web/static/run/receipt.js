// A result's receipt: whether to forward it, what was assumed, what is in doubt, and what was established.
import { button, h } from "../dom.js";
import { timezone } from "../format.js";
import { post } from "../http.js";
import { said, t } from "../language.js";
import { figureList } from "./figures.js";
import { recipeRemedies } from "./recipe-doubts.js";

const MOST_FILES_OPEN = 5;
const MARKS = { verified: ["good", "✓"], disputed: ["bad", "✕"], unchecked: ["warn", "?"] };

const isRecipe = ({ run }) => run.action === "run_recipe";
const mark = (sign) => h("span.sign", { "aria-hidden": "true" }, sign);

export function receiptCard({ seq, verdict, receipt: { wordings, kinds, has_figures, files } }, view, isReplaced = false) {
  const { headline, assumptions, doubts, established } = said(wordings);
  const [tone, sign] = MARKS[verdict];
  const sentences = (texts) => h("ul", texts.map((text) => h("li.text", text)));
  const list = (file, index) => figureList(file, view, !isReplaced && index < MOST_FILES_OPEN);
  return h(
    "section.receipt.stack",
    { "aria-label": t("Receipt") },
    headline && !isReplaced ? h(`p.headline.${tone}`, mark(sign), h("span", headline)) : h("h2", t("Receipt")),
    assumptions.length > 0 && h(".assumptions", h("h3", t("Assumed")), sentences(assumptions)),
    doubts.length > 0 &&
      h(".doubts", h("h3", t("In doubt")), h("ul", doubts.map((each, index) => doubt(each, index === 0, seq, view))), isRecipe(view) && recipeRemedies(doubts, kinds, seq, view)),
    h(
      ".stack.tight",
      files.map(list),
      // Without a headline, these sentences are all that says the result is sound.
      established.length > 0 && h("details.established", { open: !headline }, h("summary", t("What was established: {0}", established.length)), sentences(established)),
      has_figures && h("small", t("Click a figure to see where it came from.")),
    ),
  );
}

function doubt({ text, disputes, remedy }, isWorst, seq, view) {
  const options = () => ({ model: view.nextModel, timezone });
  const act = async () => {
    await (remedy.message ? post(`${view.api}/messages`, { text: remedy.message, ...options() }) : post(`${view.api}/resume`, options()));
    view.nextModel = null;
  };
  const allow = remedy.may_change?.length > 0 && button(t("The change is meant"), () => post(`${view.api}/resume`, { may_change: remedy.may_change, timezone }));
  // A fixed step, such as a recipe's run, has no model to tell.
  const offer = view.api && !view.run.action && remedy.button && h(".remedy.row.wrap", { "data-stop": seq }, button(remedy.button, act, isWorst ? "primary" : "plain"), allow);
  const advice = !(isRecipe(view) && remedy.button) && remedy.advice;
  const [tone, sign] = MARKS[disputes ? "disputed" : "unchecked"];
  return h(`li.${tone}`, mark(sign), h(".grow", h("p.text", text), advice && h("p.advice", advice)), offer);
}
