import { checkbox, fill, h, tick } from "./dom.js";
import { get } from "./http.js";
import { t } from "./language.js";

/** A box to tick for each of the account's databases, as the form's field `sources`. With none, nothing shows. */
export function sourceChoice(me, given = []) {
  const element = h(".row.wrap", { role: "group", "aria-label": t("Databases"), hidden: true });

  function show(names) {
    element.hidden = !names.length;
    fill(element, h("span.muted", t("Databases")), names.map((name) => tick(name, checkbox({ name: "sources", value: name, checked: given.includes(name) }))));
  }

  show(given);
  const withGiven = (found) => show([...new Set([...found.map(({ name }) => name), ...given])]);
  if (me.features.includes("sources")) get("/api/v1/sources").then(withGiven, () => {});
  return { element, chosen: () => [...element.querySelectorAll(":checked")].map((box) => box.value) };
}
