"""Having LibreOffice calculate a workbook. It is started once for each process that asks, and kept warm."""

from __future__ import annotations

import atexit
import os
import select
import shutil
import subprocess
import sys
import tempfile
import threading
from html import escape
from pathlib import Path

from ..answers import Refusal
from ..documents import office

_SECONDS = 120
_SETTINGS = {
    ("Office.Calc/Formula/Load", "OOXMLRecalcMode"): "0",
    # As in Excel, a text that reads as a number or a date can be calculated with, and an empty one cannot.
    ("Office.Calc/Formula/Syntax", "StringConversion"): "3",
    ("Office.Calc/Formula/Syntax", "EmptyStringAsZero"): "false",
    ("Office.Calc/Content/Update", "Link"): "1",
    ("Office.Common/Save/Document", "GenerateThumbnail"): "false",
    ("Office.Common/Misc", "UseLocking"): "false",
    # Or else it would lay its own profile over this one.
    ("Setup/Office", "ooSetupInstCompleted"): "true",
}

# The workbook's own macros and links stay off: both modes are 0 unless they are given. A saved file has only Excel's
# error values, so LibreOffice's own codes are listed beside it.
_MACRO = """
Sub Calculate
  On Error GoTo Failed
  folder = Environ("MILEPOST_CALC")
  Dim node(0) As New com.sun.star.beans.PropertyValue
  node(0).Name = "nodepath" : node(0).Value = "/org.openoffice.Setup/L10N"
  provider = CreateUnoService("com.sun.star.configuration.ConfigurationProvider")
  region = provider.createInstanceWithArguments("com.sun.star.configuration.ConfigurationUpdateAccess", node())
  region.ooSetupSystemLocale = Environ("MILEPOST_REGION")
  region.commitChanges()
  Dim opening(2) As New com.sun.star.beans.PropertyValue
  opening(0).Name = "Hidden" : opening(0).Value = True
  opening(1).Name = "MacroExecutionMode" : opening(1).Value = 0
  opening(2).Name = "UpdateDocMode" : opening(2).Value = 0
  book = StarDesktop.loadComponentFromURL(folder & "/given.xlsx", "_blank", 0, opening())
  Open folder & "/errors" For Output As #1
  For number = 0 To book.Sheets.Count - 1
    failed = book.Sheets.getByIndex(number).queryFormulaCells(4).Cells.createEnumeration()
    Do While failed.hasMoreElements()
      cell = failed.nextElement()
      Print #1, number & " " & (cell.CellAddress.Row + 1) & " " & (cell.CellAddress.Column + 1) & " " & cell.getError()
    Loop
  Next
  Close #1
  Dim saving(0) As New com.sun.star.beans.PropertyValue
  saving(0).Name = "FilterName" : saving(0).Value = "Calc Office Open XML"
  book.storeToURL(folder & "/calculated.xlsx", saving())
  book.close(True)
Failed:
End Sub
"""
_LIBRARY = 'xmlns:library="http://openoffice.org/2000/library"'
_PROFILE = {
    "basic/script.xlc": f'<library:libraries {_LIBRARY}><library:library library:name="Milepost"/></library:libraries>',
    "basic/Milepost/script.xlb": (
        f'<library:library {_LIBRARY} library:name="Milepost"><library:element library:name="Calc"/></library:library>'
    ),
    "basic/Milepost/Calc.xba": (
        '<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Calc" '
        f'script:language="StarBasic">{escape(_MACRO)}</script:module>'
    ),
}
Codes = dict[tuple[int, int, int], int]
"""LibreOffice's error codes, by the sheet's number from 0, row and column."""


class _Server:
    def __init__(self, region: str) -> None:
        program, variables = office.program()
        self.folder, self.owner = Path(tempfile.mkdtemp(prefix="milepost-calc-")), os.getpid()
        items = "".join(
            f'<item oor:path="/org.openoffice.{path}"><prop oor:name="{name}"><value>{value}</value></prop></item>'
            for (path, name), value in (_SETTINGS | {("Setup/L10N", "ooSetupSystemLocale"): region}).items()
        )
        settings = f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>'
        for name, text in (_PROFILE | {"registrymodifications.xcu": settings}).items():
            (path := self.folder / "user" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        own = {
            "LC_ALL": f"{region.replace('-', '_')}.UTF-8",
            "TMPDIR": str(self.folder),
            "MILEPOST_REGION": region,
            "MILEPOST_CALC": self.folder.as_uri(),
        }
        script, programs = Path(__file__).with_name("calc_server.py"), Path(program).resolve().parent
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", str(script), str(programs), self.folder.as_uri()],
            env=variables | own,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        atexit.register(self.stop)

    def calculate(self, data: bytes) -> tuple[bytes, Codes]:
        assert self.process.stdin and self.process.stdout
        (self.folder / "given.xlsx").write_bytes(data)
        for name in ("calculated.xlsx", "errors"):
            (self.folder / name).unlink(missing_ok=True)
        self.process.stdin.write(b"macro:///Milepost.Calc.Calculate\n")
        if not select.select([self.process.stdout], [], [], _SECONDS)[0]:
            raise Refusal(f"LibreOffice did not finish calculating it in {_SECONDS} s")
        if not self.process.stdout.readline() or not (self.folder / "calculated.xlsx").exists():
            raise Refusal("LibreOffice cannot calculate it")
        failed = (map(int, line.split()) for line in (self.folder / "errors").read_text().splitlines())
        codes = {(sheet, row, column): code for sheet, row, column, code in failed}
        return (self.folder / "calculated.xlsx").read_bytes(), codes

    def stop(self) -> None:
        if self.owner == os.getpid():
            self.process.kill()
            self.process.wait()
            shutil.rmtree(self.folder, ignore_errors=True)


_servers: dict[str, _Server] = {}
_turn = threading.Lock()


def calculated(data: bytes, region: str = "en-US") -> tuple[bytes, Codes]:
    """The workbook as LibreOffice saves it. Only its values are of use, since much else is lost."""
    with _turn:
        server = _servers.get(region)
        if server is None or server.owner != os.getpid() or server.process.poll() is not None:
            server = _servers[region] = _Server(region)
        try:
            return server.calculate(data)
        except BaseException:
            # Its next reply would be to this request.
            server.stop()
            raise
