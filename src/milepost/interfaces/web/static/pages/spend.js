import { action, fill, h, heading, select } from "../dom.js";
import { count, money, titleOf } from "../format.js";
import { get } from "../http.js";
import { language, t } from "../language.js";
import { meter } from "../run/plan.js";

export default async function spend({ me }) {
  const body = h(".stack");
  const period = Object.assign(select(null, { 7: t("Last {0} days", 7), 30: t("Last {0} days", 30), 90: t("Last {0} days", 90) }, 30), { ariaLabel: t("Period") });
  const whose = Object.assign(select(null, { true: t("All accounts"), false: t("My account") }, me.is_owner), { ariaLabel: t("Whose") });

  async function load() {
    const everyone = whose.value === "true";
    const [spent, schedules, people] = await Promise.all([get(`/api/v1/spend?days=${period.value}&everyone=${everyone}`), me.features.includes("schedules") ? get("/ui/schedules") : [], everyone && get("/ui/people")]);
    const { today, limits, days } = spent;
    const total = days.reduce((sum, day) => sum + day.cost, 0);
    const meters = everyone
      ? people.map((person) => meter(person.name, person.today.cost, person.limits.cost, money))
      : [meter(t("Cost"), today.cost, limits.cost, money), meter(t("Tokens"), today.tokens, limits.tokens, count), meter(t("Steps"), today.steps, limits.steps, count)];
    const goalOf = (id) => titleOf(schedules.find((schedule) => schedule.id === id) ?? { goal: t("Schedule {0}", id) });
    fill(
      body,
      h("section.card.stack.tight", h(".row.between", h("h2", t("Today, against the daily limit")), h("b.today", money(today.cost))), meters),
      h("section.card.stack.tight", h(".row.between", h("h2", t("By day")), h("b", money(total))), chart(days, !everyone && limits.cost), table(days)),
      everyone && shares(t("By account"), spent.by_account, total),
      shares(t("By model"), spent.by_model, total),
      shares(t("By schedule"), spent.by_schedule, total, goalOf),
    );
  }

  period.onchange = whose.onchange = action(load);
  await load();
  const title = heading(t("Spend"), t("In US dollars. A model with no known price counts at a cautious one."));
  return h(".narrow.stack", title, h(".row", period, me.is_owner && whose), body);
}

const dated = (day) => new Date(`${day}T12:00`).toLocaleDateString(language, { month: "short", day: "numeric" });

function chart(days, limit) {
  const highest = Math.max(...days.map((day) => day.cost));
  // A limit far above every day would flatten them all.
  const showsLimit = limit > 0 && limit <= 4 * highest;
  const top = Math.max(highest, showsLimit ? limit : 0) || 1;
  const sized = (element, cost) => ((element.style.height = `${(100 * cost) / top}%`), element);
  const bars = days.map((day) => sized(h(".bar", { title: `${dated(day.day)} ${money(day.cost)}` }), day.cost));
  const line = showsLimit && sized(h(".limit", h("small", t("Limit: {0}", money(limit)))), limit);
  return [
    h("small", money(top)),
    h(".chart", { role: "img", "aria-label": t("Cost by day. The highest is {0}.", money(highest)) }, bars, line),
    h(".row.between", h("small", dated(days[0].day)), h("small", dated(days.at(-1).day))),
  ];
}

function table(days) {
  const line = (tag, cells) => h("tr", cells.map((cell) => h(tag, cell)));
  const rows = days.filter((day) => day.steps).toReversed().map((day) => line("td", [dated(day.day), money(day.cost), count(day.tokens), count(day.steps)]));
  return rows.length > 0 && h("details.prose", h("summary", t("As a table")), h("table", line("th", [t("Day"), t("Cost"), t("Tokens"), t("Steps")]), rows));
}

function shares(title, costs, total, named = (name) => name) {
  const rows = Object.entries(costs).sort((a, b) => b[1] - a[1]).map(([name, cost]) =>
    h(".spend", h(".row.between", h("span.clip", named(name)), h("span.figure", money(cost))), h("progress", { max: total || 1, value: cost, "aria-hidden": "true" })),
  );
  return h("section.card.stack.tight", h("h2", title), rows.length ? rows : h("p.muted", t("Nothing in this period")));
}
