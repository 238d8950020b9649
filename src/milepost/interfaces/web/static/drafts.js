// What has been typed survives a reload and an ended sign-in, but never reaches another account.

/** Files outlast a visit to another page, but not a reload. */
export const draftFiles = new Map();

export function keepDraft(input, key) {
  const kept = sessionStorage.getItem(`draft ${key}`);
  input.value = kept ?? input.value;
  input.isRestored = kept !== null;
  input.addEventListener("input", () => sessionStorage.setItem(`draft ${key}`, input.value));
  input.dropDraft = () => ((input.value = ""), sessionStorage.removeItem(`draft ${key}`));
  return input;
}

/** With no account, as on signing out, all drafts go. */
export function draftsBelongTo(account) {
  if (sessionStorage.account !== account) sessionStorage.clear(), draftFiles.clear();
  if (account) sessionStorage.account = account;
}
