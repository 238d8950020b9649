import { h } from "./dom.js";
import { language, said, t } from "./language.js";

const STATUSES = {
  queued: ["busy", t("Queued")],
  running: ["busy", t("Running")],
  waiting: ["warn", t("Needs you")],
  verified: ["good", t("Verified")],
  disputed: ["bad", t("Disputed")],
  unchecked: ["warn", t("Unchecked")],
  failed: ["bad", t("Failed")],
  stuck: ["bad", t("Stuck")],
  limit: ["warn", t("Limit reached")],
  interrupted: ["plain", t("Stopped")],
};

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const timezone = zone === "Etc/Unknown" ? undefined : zone;

export const chip = (tone, label) => h(`span.chip.${tone}`, label);
// A run that has waited too long for a person has stopped, and then it has a reason.
export const isGoing = (run) => ["running", "queued", "waiting"].includes(run.status) && !run.reason;
export const titleOf = ({ title, goal }) => (title ? said(title) : goal);
export const statusChip = (run) => chip(...STATUSES[run.status === "done" ? run.verdict : run.status]);
export const money = (cost) => (cost == null ? t("unknown") : `$${cost.toFixed(cost > 0 && cost < 0.1 ? 3 : 2)}`);
export const count = (number) => new Intl.NumberFormat(language, { notation: "compact" }).format(number);

export function duration(seconds) {
  if (seconds < 60) return t("{0} s", seconds < 10 ? seconds.toFixed(1) : Math.round(seconds));
  return seconds < 3600 ? t("{0} min", Math.round(seconds / 60)) : t("{0} h", +(seconds / 3600).toFixed(1));
}

export const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(seconds < 3600 ? 14 : 11, 19);

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${+(bytes / 1000 ** power).toFixed(1)} ${["B", "kB", "MB", "GB"][power]}`;
}

export function when(time) {
  const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return h("time", { datetime: time }, isNaN(Date.parse(time)) ? time : new Date(time).toLocaleString(language, style));
}
