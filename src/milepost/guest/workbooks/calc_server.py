"""LibreOffice in a process that stays, through its C interface, LibreOfficeKit. It ends when its input does.

Each line of input is the address of one of Milepost's own macros to run. The interface can load a document itself,
but only into a window, which Debian's build for servers lacks.
"""

# It starts sooner without pathlib.
# ruff: noqa: PTH112

import ctypes
import os
import sys

_POINTER, _TEXT = ctypes.c_void_p, ctypes.c_char_p
_RUN_MACRO = 11
"""Its place in the table of LibreOfficeKit.h, which only ever grows."""


def main(folder: str, profile: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    # Debian's build looks for its list of languages in /usr, wherever it has been unpacked.
    if os.path.isdir(languages := f"{folder}/../../../share/liblangtag"):
        ctypes.CDLL("liblangtag.so.1").lt_db_set_datadir(languages.encode())
    names = (f"{folder}/lib{name}.so" for name in ("mergedlo", "sofficeapp"))
    start = ctypes.CDLL(next(filter(os.path.exists, names))).libreofficekit_hook_2
    start.restype, start.argtypes = _POINTER, [_TEXT, _TEXT]
    if office := start(folder.encode(), profile.encode()):
        table = ctypes.cast(office, ctypes.POINTER(ctypes.POINTER(_POINTER)))[0]
        run = ctypes.CFUNCTYPE(ctypes.c_int, _POINTER, _TEXT)(table[_RUN_MACRO])
        for line in sys.stdin:
            print(run(office, line.strip().encode()), file=replies)
    # Its threads would keep an orderly exit waiting.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
