// The server makes words.js of the catalogue. The English text is the key. `{0}`, `{1}` mark where values go.
import chinese from "./words.js";

export const language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en");

export function t(text, ...values) {
  const translated = language === "zh-CN" && Object.hasOwn(chinese, text) ? chinese[text] : text;
  return translated.replace(/\{(\d)\}/g, (mark, index) => values[index] ?? mark);
}

/** The server's `words` for an error, a reason or a notice. */
export const said = (words) => words[language.slice(0, 2)];
