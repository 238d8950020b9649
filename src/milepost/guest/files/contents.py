"""Reading, writing and editing files."""

from __future__ import annotations

import difflib
import io
import mimetypes
import re
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path

from .. import engines, images
from ..answers import Answer, Refusal, answering
from ..documents import ocr, text_edits
from ..listing import INSTRUCTIONS, entry_line, human_size
from ..ooxml import contents_of
from ..paging import page
from ..paths import existing, locate, replace_file, signature
from ..text.encoding import Encoding, close_calls, detect_file
from .readers import document_text

MAX_EDIT = 32 * 2**20
# Reading takes the largest set of a family. The program that owns the file may know only a smaller one.
_SMALLER = {"gb18030": ("gbk",), "big5hkscs": ("cp950",), "euc_jis_2004": ("euc_jp",)}
_NEWLINE = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"


@answering
def read(path: str, offset: int, limit: int | None, budget: int, in_a_project: bool = False) -> Answer:
    target = existing(path)
    if target.is_dir():
        listing = "\n".join(entry_line(entry, target) for entry in sorted(target.iterdir()))
        return {"text": page(io.StringIO(listing or "[An empty folder.]"), offset, limit, budget)}
    if not target.is_file():
        raise Refusal(f"{path} is a device, pipe or socket, not a file.")
    suffix = target.suffix.lower()
    if (document := document_text(target)) is not None:
        return {"text": page(io.StringIO(document), offset, limit, budget)}
    kind = signature(target)
    if (suffix in images.SUFFIXES or kind.endswith("image")) and (picture := _picture(target, path)):
        return picture
    encoding = None if kind else detect_file(target)
    if encoding is None:
        kind = kind or mimetypes.guess_type(target.name)[0] or "unknown type"
        size = human_size(target.stat().st_size)
        return {"text": f"{path} is a binary file ({kind}, {size}). Open it with python or shell."}
    with encoding.open(target) as stream:
        text = page(stream, offset, limit, budget, numbered=in_a_project)
    text += _instructions_for(target) if in_a_project else ""
    text += "" if encoding.label == "utf-8" else f"\n[Encoding: {encoding.label}]"
    return {"text": text, "data": {"numbered": True}} if in_a_project else {"text": text}


def _instructions_for(target: Path) -> str:
    """The project's own are in the system text already. Those of its folders are named where they apply."""
    inside = [folder for folder in target.absolute().parents if Path.cwd() in folder.parents]
    files = (folder / name for folder in inside for name in reversed(INSTRUCTIONS))
    # One of the two is often a link to the other.
    distinct = {file.resolve(): file for file in files if file.is_file() and not file.samefile(target)}
    names = sorted(str(file.relative_to(Path.cwd())) for file in distinct.values())
    return f"\n[Follow {' and '.join(names)} here. Read that first, if you have not.]" if names else ""


def _picture(target: Path, name: str) -> Answer | None:
    try:
        image = images.for_model(target, name)
    except Exception:  # Pillow's decoders raise many types; the file is then described like any other.
        return None
    size = f"{name} is an image of {image['width']}x{image['height']} pixels."
    return {"text": "\n".join(filter(None, [size, _words_in(target)])), "images": [image]}


def _words_in(target: Path) -> str:
    """By OCR, unless it is a chart that was drawn here, or too small or plain to be a scan."""
    from PIL import Image, ImageOps

    with Image.open(target) as original:
        if "matplotlib" in str(original.info.get("Software")).lower() or max(original.size) < 200:
            return ""
        original.thumbnail((2000, 2000))
        layer = (ImageOps.exif_transpose(original) or original).convert("RGBA")
    if layer.getcolors(1):
        return ""
    if not ocr.is_present():
        engines.wanted.add("ocr")
        return ""
    return ocr.read(Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer))


@answering
def write(path: str, content: str) -> Answer:
    target = locate(path)
    if path.endswith("/") or target.is_dir():
        raise Refusal(f"{path or '.'} is a folder. Give the path of a file.")
    existed = target.exists()
    if blocker := next((parent for parent in target.parents if parent.is_file()), None):
        raise Refusal(f"Cannot write {path}: {blocker} is a file, not a folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    data = content.encode("utf-8", "replace")
    replace_file(target, data)
    return {"text": f"{'Replaced' if existed else 'Created'} {path} ({human_size(len(data))})."}


@answering
def edit(path: str, old: str, new: str, every: bool = False) -> Answer:
    target = existing(path)
    if not old:
        raise Refusal("`old` is empty. Give the text to replace, or use write_file for a whole file.")
    if old == new:
        raise Refusal("`old` and `new` are the same, so nothing would change.")
    if target.suffix.lower() in text_edits.SUFFIXES:
        if every:
            raise Refusal("`every` is for text files. In a document, replace one place at a time.")
        try:
            replace_file(target, text_edits.replaced(contents_of(target), old, new))
        except Refusal as refusal:
            raise Refusal(f"Cannot edit {path}: {refusal}. Nothing changed.") from None
        return {"text": f"Edited {path}."}
    if target.suffix.lower() in (".xlsx", ".xlsm"):
        raise Refusal(f"{path} is a workbook. Change it with edit_workbook.")
    encoding = detect_file(target) if target.is_file() and not signature(target) else None
    if encoding is None or target.stat().st_size > MAX_EDIT:
        raise Refusal(f"{path} is not a text file of at most 32 MB. Change it with python or shell.")
    data = target.read_bytes()
    try:
        exact = data[len(encoding.bom) :].decode(encoding.name, "surrogateescape")
    except UnicodeError:
        raise Refusal(f"{path} is damaged {encoding.label} text. Change it with python.") from None
    # Stray bytes as `read` shows them.
    text = exact.translate(dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd"))
    matches = _matches(text, old, path, every)
    ending = re.search(_NEWLINE, text[matches[0].start() :]) or re.search(_NEWLINE, text)
    new = re.sub(_NEWLINE, ending[0], new) if ending else new
    # Splicing bytes leaves the rest of the file untouched, stray bytes and mixed line endings included.
    cuts = [0, *(at for match in matches for at in match.span())]
    lengths = (
        len(exact[start:end].encode(encoding.name, "surrogateescape")) for start, end in pairwise(cuts)
    )
    places = [*accumulate(lengths, initial=len(encoding.bom)), len(data)]
    kept = [data[start:end] for start, end in zip([0, *places[2:-1:2]], places[1::2], strict=True)]
    replace_file(target, _encoded(data, new, encoding, path).join(kept))
    others = f", and in {len(matches) - 1} more places" if matches[1:] else ""
    return {"text": f"Edited {path} at line {_line_at(text, matches[0].start())}{others}."}


def _line_at(text: str, position: int) -> int:
    return len(re.findall(_NEWLINE, text[:position])) + 1


def _matches(text: str, old: str, path: str, every: bool) -> list[re.Match[str]]:
    pattern = re.compile(_NEWLINE.join(map(re.escape, re.split(_NEWLINE, old))))
    # A lookahead also counts matches that overlap.
    starts = [found.start() for found in re.finditer(f"(?={pattern.pattern})", text)]
    if len(starts) > 1 and not every:
        lines = ", ".join(str(_line_at(text, start)) for start in starts[:8])
        raise Refusal(
            f"`old` matches {len(starts)} times in {path} (lines {lines}{', ...' * (len(starts) > 8)}). "
            "Nothing changed. Add surrounding text so that it matches once, or set every."
        )
    if matches := list(pattern.finditer(text)):
        return matches
    raise Refusal(f"`old` is not in {path}. Nothing changed. {_nearest(text, old)}")


def _nearest(text: str, old: str) -> str:
    lines, wanted = re.split(_NEWLINE, text, maxsplit=20_000)[:20_000], old.splitlines()
    anchor = max(wanted, key=lambda line: len(line.strip()))
    stripped = [line.strip()[:200] for line in lines]
    close = difflib.get_close_matches(anchor.strip()[:200], stripped, n=1, cutoff=0.5)
    if not close:
        return "Read the file and copy the text exactly."
    first = max(0, stripped.index(close[0]) - wanted.index(anchor))
    nearest = "\n".join(lines[first : first + len(wanted)])[:1500]
    return f"The nearest text, at line {first + 1}, is below; copy it exactly, spaces included.\n{nearest}"


def _encoded(data: bytes, text: str, encoding: Encoding, path: str) -> bytes:
    """The new text in the file's own encoding, or a refusal."""
    name = next((each for each in _SMALLER.get(encoding.name, ()) if _holds(data, each)), encoding.name)
    try:
        encoded = text.encode(name)
    except UnicodeEncodeError as error:
        raise Refusal(
            f"{path} is in {encoding.label if encoding.bom else name}, which cannot hold {text[error.start]!r}. "
            "Use another character, or convert the file to UTF-8 first."
        ) from None
    if text.isascii() or encoding.name.startswith("utf"):
        return encoded
    # The encoding is a guess. In any other that is as likely, the text must be the same bytes.
    if any(_differs(text, encoding.name, rival) for rival in close_calls(data)):
        raise Refusal(
            f"{path} has too little text to be sure that it is in {name}, so nothing changed. "
            "Change it with python, naming its encoding."
        )
    return encoded


def _holds(data: bytes, name: str) -> bool:
    try:
        data.decode(name)
    except UnicodeDecodeError:
        return False
    return True


def _differs(text: str, name: str, rival: str) -> bool:
    with suppress(UnicodeEncodeError):
        return text.encode(rival) != text.encode(name)
    return False
