// Under a result: the way to the cells of each table that the run has read item by item.
import { fill, h } from "../dom.js";
import { get } from "../http.js";
import { t } from "../language.js";

export function reviewLinks(made, view) {
  if (!view.api || !view.me.features.includes("batch") || !made.some((path) => /\.(csv|xlsx|parquet)$/i.test(path))) return null;
  const links = h(".stack.tight");
  const link = ({ id, path, rows, doubtful }) =>
    h("p", h("a", { href: `/runs/${view.run.id}/review?table=${id}` }, t("Review the cells")), " ", h("small", t("{0}: rows {1}, in doubt {2}", path, rows, doubtful)));
  get(`/ui/runs/${view.run.id}/tables`).then((tables) => fill(links, tables.map(link)), () => {});
  return links;
}
