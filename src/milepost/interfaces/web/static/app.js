// The shell: the top bar, and the page for the address.
import { button, empty, fill, h, navigate } from "./dom.js";
import { draftsBelongTo } from "./drafts.js";
import { timezone } from "./format.js";
import { get, put, session } from "./http.js";
import { language, said, t } from "./language.js";
import { useSignInLink } from "./signing-in.js";

// Each module's default export takes {me, match, signal} and returns the page's content.
// `signal` aborts when the user leaves. A page with a label is in the top bar, if the server has its feature.
const PAGES = [
  { path: "/", label: t("Runs"), module: "./pages/home.js" },
  { path: "/recipes", label: t("Recipes"), module: "./pages/recipes.js", feature: "recipes" },
  { path: "/schedules", label: t("Schedules"), module: "./pages/schedules.js", feature: "schedules" },
  { path: "/sources", label: t("Databases"), module: "./pages/sources.js", feature: "sources" },
  { path: "/memory", label: t("Memory"), module: "./pages/memory.js", feature: "memory" },
  { path: "/skills", label: t("Skills"), module: "./pages/skills.js", feature: "memory" },
  { path: "/toolbox", label: t("Toolbox"), module: "./pages/toolbox.js", feature: "toolbox" },
  { path: "/spend", label: t("Spend"), module: "./pages/spend.js" },
  { path: "/settings(?:/(people|chat))?", label: t("Settings"), module: "./pages/settings.js", forOwner: true },
  { path: "/verify", module: "./pages/verify.js" },
  { path: "/account", module: "./pages/account.js" },
  { path: "/runs/([\\w.-]+)/review", module: "./pages/review.js", feature: "batch" },
  { path: "/runs/([\\w.-]+)(?:/as/([0-9a-f]+))?", module: "./run/page.js" },
  { path: "/s/([\\w-]+)", module: "./run/page.js", open: true },
];
const SIGN_IN = { label: t("Sign in"), module: "./pages/sign-in.js" };

const main = document.getElementById("main");
const root = document.documentElement;
// Only a narrow screen has it.
const menu = button("☰", () => (menu.ariaExpanded = menu.ariaExpanded === "false"), "quiet.menu");
menu.ariaLabel = t("Menu");
let leaving = new AbortController();
let shownPath;

async function show() {
  leaving.abort();
  menu.ariaExpanded = false;
  const { signal } = (leaving = new AbortController());
  shownPath = location.pathname;
  let page = PAGES.find(({ path }) => new RegExp(`^${path}$`).test(shownPath));
  let content, me, problem;
  try {
    // The page's scripts load while the server says who is signed in. A failure shows at the second import.
    if (page) import(page.module).catch(() => {});
    session.account = null;
    if (!page?.open) me = await whoIsHere();
    if (await useSignInLink(me).catch((error) => void (problem = error.message))) me = await whoIsHere();
    if (signal.aborted) return;
    if (me) draftsBelongTo((session.account = me.name));
    // The account's days of spending follow it. The server may not know so new a zone.
    if (me && timezone && (me.is_owner ? me.zone !== timezone : !me.zone)) await put("/ui/zone", { name: timezone }).catch(() => {});
    if (me === null) page = SIGN_IN;
    if (me && page && !isThere(page, me)) page = undefined;
    document.title = page?.label ? `${page.label} · Milepost` : "Milepost";
    if (!page) throw new Error(t("There is no such page."));
    const match = shownPath.match(page.path);
    content = await (await import(page.module)).default({ me, match, signal });
  } catch (error) {
    content = empty(t("This page cannot be shown"), t(error.message), button(t("Try again"), show));
  }
  if (signal.aborted) return;
  drawBar(me);
  fill(main, problem && h("p.banner", { role: "alert" }, problem), me?.config_problem && h("p.banner", said(me.config_problem)), content);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function isThere(page, me) {
  return !page.feature || me.features.includes(page.feature);
}

function whoIsHere() {
  return get("/ui/me").catch((error) => (error.status === 401 ? null : Promise.reject(error)));
}

function drawBar(me) {
  const here = /^\/(runs\/|verify)/.test(shownPath) ? "/" : `/${shownPath.split("/")[1]}`;
  const link = (href, label, more) => h("a", { href, "aria-current": href === here && "page", ...more }, label);
  const links = PAGES.filter((page) => me && page.label && (me.is_owner || !page.forOwner) && isThere(page, me)).map(({ path, label }) => link(path.split("(")[0], label));
  const account = me && link("/account", me.name, { class: "whoami clip", "aria-label": t("Account: {0}", me.name) });
  const theme = button("◐", switchTheme, "quiet");
  theme.ariaLabel = theme.title = t("Switch between light and dark");
  fill(
    document.getElementById("bar"),
    h("a.brand", { href: "/" }, h("img", { src: import.meta.resolve("./logo.svg"), alt: "" }), "Milepost"),
    me && menu,
    h("nav", { "aria-label": "Milepost" }, links),
    h(".row", account, button(language === "en" ? "中文" : "English", switchLanguage, "quiet"), theme),
  );
}

function switchTheme() {
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.theme = root.dataset.theme = now === "dark" ? "light" : "dark";
}

function switchLanguage() {
  localStorage.language = language === "en" ? "zh-CN" : "en";
  location.reload();
}

root.lang = language;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
addEventListener("navigate", show);
addEventListener("popstate", () => (location.pathname !== shownPath || location.hash.startsWith("#sign-in")) && show());
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']:not([download], [target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(link.href);
});
show();
