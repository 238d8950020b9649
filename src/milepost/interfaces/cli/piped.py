"""Data that arrives through a pipe."""

import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path

import click

from milepost.messages import coded

_PIPE = re.compile(r"-|/dev/stdin|/(?:dev|proc/self)/fd/\d+")
_SIGNATURES = {
    b"%PDF-": ".pdf",
    b"\x89PNG": ".png",
    b"\xff\xd8\xff": ".jpg",
    b"PAR1": ".parquet",
    b"\x1f\x8b": ".gz",
}
_PARTS = {"xl/workbook.xml": ".xlsx", "word/document.xml": ".docx", "ppt/presentation.xml": ".pptx"}


def saved(context: click.Context, _parameter: click.Parameter, files: tuple[str, ...]) -> tuple[str, ...]:
    """`--file`'s values, with each pipe read into a file that is named after its kind."""
    if not any(map(_PIPE.fullmatch, files)):
        return files
    import shutil
    import tempfile

    folder = Path(context.with_resource(tempfile.TemporaryDirectory(prefix="milepost-piped-")))
    names = list(files)
    for number, at in enumerate((at for at, name in enumerate(files) if _PIPE.fullmatch(name)), 1):
        standard = files[at] in ("-", "/dev/stdin")
        if standard:
            claim_input(context)
        target = folder / ("stdin" if standard else "piped" if number == 1 else f"piped-{number}")
        pipe = open(sys.stdin.fileno() if standard else files[at], "rb", closefd=not standard)  # noqa: SIM115
        with pipe as source, target.open("wb") as file:
            shutil.copyfileobj(source, file)
        if not target.stat().st_size:
            raise click.BadParameter(coded("cli.empty_pipe", files=files[at]))
        names[at] = str(target.rename(target.with_suffix(_suffix(target))))
    return tuple(names)


def claim_input(context: click.Context) -> None:
    if context.meta.get("input claimed"):
        raise click.UsageError(coded("cli.input_twice"))
    if not sys.stdin:
        raise click.UsageError(coded("cli.input_closed"))
    context.meta["input claimed"] = True


def is_waiting() -> bool:
    """Whether unread data lies in standard input. None of it is taken: a shell loop may be reading it."""
    import fcntl
    import termios

    with suppress(OSError, ValueError, AttributeError):
        mode = os.fstat(fd := sys.stdin.fileno()).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISREG(mode):
            return any(fcntl.ioctl(fd, termios.FIONREAD, bytes(4)))
    return False


def _suffix(file: Path) -> str:
    with file.open("rb") as stream:
        head = stream.read(65536)
    if head.startswith(b"PK\x03\x04"):
        import zipfile

        with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            return next((suffix for part, suffix in _PARTS.items() if part in archive.namelist()), ".zip")
    if known := [suffix for start, suffix in _SIGNATURES.items() if head.startswith(start)]:
        return known[0]
    from milepost.guest.text.encoding import detect_file

    if not (encoding := detect_file(file, scan=65536)):
        return ".bin"
    lines = [line.strip() for line in encoding.decode(head).splitlines() if line.strip()][:20]
    if lines and re.match(r'\ufeff?(\{|\[\s*([{\["\]]|[-\d.]+\s*[,\]]|$))', lines[0]):
        return ".jsonl" if lines[1:] and lines[0].endswith("}") else ".json"
    for separator, suffix in (("\t", ".tsv"), (",", ".csv"), (";", ".csv")):
        counts = [re.sub(r'"[^"]*"', "", line).count(separator) for line in lines]
        usual = max(counts, key=counts.count, default=0)
        if usual and counts.count(usual) >= max(2, len(counts) * 0.6):
            return suffix
    return ".txt"
