"""LibreOffice, which converts what nothing lighter can: the system's own, or else one fetched on first use."""

from __future__ import annotations

import fcntl
import os
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from contextlib import suppress
from html import escape
from pathlib import Path

from .. import engines
from ..answers import Refusal, without
from .design import CHINESE_FONTS

_SECONDS = 120
_STAND_INS = {
    **dict.fromkeys(("Microsoft YaHei", "微软雅黑", "DengXian", "等线", "SimHei", "黑体"), CHINESE_FONTS),
    **dict.fromkeys(("SimSun", "宋体", "FangSong", "仿宋"), ("Noto Serif CJK SC", *CHINESE_FONTS)),
    **dict.fromkeys(("Calibri", "Calibri Light", "Aptos"), ("Carlito", CHINESE_FONTS[0])),
    "Consolas": ("DejaVu Sans Mono",),
}


def converted(data: bytes, suffix: str, form: str) -> bytes:
    """`form` is a suffix, or all that --convert-to takes."""
    home, (soffice, variables) = _home(), program()
    with tempfile.TemporaryDirectory() as folder, (home / "lock").open("w") as lock:
        # Two at once would share a profile, and the second would quit in silence.
        fcntl.flock(lock, fcntl.LOCK_EX)
        (given := Path(folder, f"document{suffix}")).write_bytes(data)
        argv = [soffice, f"-env:UserInstallation={(home / 'profile').as_uri()}", "--headless", "--norestore"]
        argv += ["--convert-to", form, "--outdir", f"{folder}/out", str(given)]
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            argv, env=variables, stdin=quiet, stdout=quiet, stderr=quiet, process_group=0
        )
        try:
            process.wait(_SECONDS)
        except subprocess.TimeoutExpired:
            raise Refusal(f"LibreOffice did not finish with it in {_SECONDS} s") from None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if not (made := next(Path(folder).glob("out/*"), None)):
            raise Refusal("LibreOffice cannot open it, so it is damaged or has a password")
        return made.read_bytes()


def _is_whole(program: str) -> bool:
    """Distributions package Writer, Calc and Impress apart."""
    folder = Path(program).resolve().parent
    return bool(program) and all((folder / f"lib{part}lo.so").exists() for part in ("sw", "sc", "sd"))


def _home() -> Path:
    return Path(os.environ.get("HOME", tempfile.gettempdir()), ".milepost-office")


def program() -> tuple[str, dict[str, str]]:
    """Its path, and the variables that it runs with."""
    home, variables, folders = _home(), dict(os.environ), ""
    if fetched := engines.folder("office"):
        root = fetched / "root"
        program, folders = (
            f"{root}/usr/lib/libreoffice/program/soffice",
            f"<dir>{escape(str(root))}/usr/share/fonts</dir>",
        )
        libraries = f"lib/{sysconfig.get_config_var('MULTIARCH')}"
        places = ["usr/lib/libreoffice/program", f"usr/{libraries}", libraries, "usr/lib"]
        places += [f"usr/{libraries}/blas", f"usr/{libraries}/lapack"]
        variables["LD_LIBRARY_PATH"] = ":".join(f"{root}/{place}" for place in places)
    elif not _is_whole(program := shutil.which("soffice") or ""):
        raise without("office")
    aliases = "".join(
        f'<alias binding="same"><family>{name}</family><accept><family>{font}</family></accept></alias>'
        for name, fonts in _STAND_INS.items()
        for font in reversed(fonts)
    )
    home.mkdir(exist_ok=True)
    (home / "fonts.conf").write_text(
        f'<fontconfig>{aliases}<include ignore_missing="yes">/etc/fonts/fonts.conf</include>{folders}'
        f"<cachedir>{escape(str(home))}/fonts</cachedir></fontconfig>",
        encoding="utf-8",
    )
    return program, variables | {"FONTCONFIG_FILE": str(home / "fonts.conf")}
