// The files that a run was handed, to give to another.
import { get } from "../http.js";
import { t } from "../language.js";

const FIRST_SNAPSHOT = 2;

/** As they were before the run. Only a zip can hand in a folder. */
export async function handedIn(view) {
  const fetched = async (name, what, path) => {
    const response = await fetch(view.address(what, path, FIRST_SNAPSHOT));
    if (!response.ok) throw new Error(t("{0} could not be fetched.", name));
    return new File([await response.blob()], name);
  };
  const all = await get(view.address("files", "", FIRST_SNAPSHOT));
  return Promise.all(all.some(({ kind }) => kind === "folder") ? [fetched("inputs.zip", "archive")] : all.map(({ path }) => fetched(path, "files", path)));
}
