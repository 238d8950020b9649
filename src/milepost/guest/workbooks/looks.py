"""The `styles` and `conditional_formats` of an edit."""

from __future__ import annotations

from typing import Any

from ..answers import Refusal
from ..ooxml import append
from .book import remove
from .cell_entry import Entry
from .references import Area, address, area_of, bounds
from .styles import FONT, OF_CELLS, colour

_OF_RANGES = ("width", "height", "hidden", "merge", "choices", "freeze", "filter")
_OF_RULES = ("if", "scale", "bar", "fill", "color", "bold", "italic", "strike", "underline")


def _known(wanted: object, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(wanted, dict) or not wanted or not set(wanted) <= set(keys):
        raise Refusal(f"{str(wanted)[:60]} is not understood. The keys are {', '.join(keys)}")
    return wanted


def set_styles(entry: Entry, ranges: str, wanted: dict[str, Any]) -> None:
    sheet, wanted = entry.sheet, _known(wanted, (*OF_CELLS, *_OF_RANGES))
    if own := {key: value for key, value in wanted.items() if key in OF_CELLS}:
        for place in entry.places(ranges):
            entry.styles.set_look(sheet.cell(place), own)
    for text, area in entry.areas(ranges).items():
        is_columns = not any(map(str.isdigit, text))
        for key in wanted.keys() & {"width", "height", "hidden"}:
            value = str(int(bool(wanted[key])) if key == "hidden" else _size(wanted[key]))
            if key == "width" or (key == "hidden" and is_columns):
                for column in range(area.left, area.right + 1):
                    sheet.column(column).attrib.update({key: value, "customWidth": "1"})
            else:
                sized = {"hidden": value} if key == "hidden" else {"ht": value, "customHeight": "1"}
                for row in range(area.top, area.bottom + 1):
                    sheet.cell((row, area.left)).getparent().attrib.update(sized)
        if "merge" in wanted:
            _merge(entry, area, bool(wanted["merge"]))
        if "choices" in wanted:
            _offer(entry, area, wanted["choices"])
        if wanted.get("freeze"):
            _freeze(entry, 0 if is_columns else area.bottom, area.right if is_columns else 0)
        if "filter" in wanted:
            if any(area_of(table.get("ref")).meets(area) for table in sheet.tables):
                raise Refusal(f"{area} is in a table, which has its own filter")
            sheet.root.remove(sheet.child("autoFilter"))
            if wanted["filter"]:
                sheet.child("autoFilter").set(
                    "ref", str(area._replace(bottom=max(area.bottom, sheet.used.bottom)))
                )


def _size(value: Any) -> float:
    if not isinstance(value, int | float) or not 0 <= value <= 255:
        raise Refusal("a width or a height is a number up to 255")
    return value


def _merge(entry: Entry, area: Area, merged: bool) -> None:
    sheet = entry.sheet
    for each in sheet.root.findall("{*}mergeCells/{*}mergeCell"):
        if area_of(each.get("ref")).meets(area):
            remove(each)
    if merged and area.size > 1:
        if lost := next((at for at in list(area.places())[1:] if len(sheet.cells.get(at, ()))), None):
            raise Refusal(f"merging {area} would lose {address(lost)}. Clear it first")
        if any(area_of(table.get("ref")).meets(area) for table in sheet.tables):
            raise Refusal(f"{area} is in a table, where cells cannot be merged")
        append(listed := sheet.child("mergeCells"), "mergeCell", ref=str(area))
        listed.set("count", str(len(listed)))
    vars(sheet).pop("merged", None)


def _offer(entry: Entry, area: Area, choices: Any) -> None:
    for rule in entry.sheet.root.findall("{*}dataValidations/{*}dataValidation"):
        if rule.get("sqref") == str(area):
            remove(rule)
        elif any(bounds(each).meets(area) for each in rule.get("sqref", "").split()):
            raise Refusal(f"{rule.get('sqref')} has a rule already, and a cell takes only one")
    if not choices:
        return
    if isinstance(choices, list):
        if any("," in str(each) for each in choices):
            raise Refusal("a choice with a comma must be in a cell. Give their range, as =$H$1:$H$5")
        choices = '"' + ",".join(map(str, choices)).replace('"', '""') + '"'
    listed = entry.sheet.child("dataValidations")
    rule = append(
        listed, "dataValidation", type="list", allowBlank="1", showErrorMessage="1", sqref=str(area)
    )
    append(rule, "formula1").text = str(entry.formula(str(choices).removeprefix("="), area[:2]))
    listed.set("count", str(len(listed)))


def _freeze(entry: Entry, rows: int, columns: int) -> None:
    views = entry.sheet.child("sheetViews")
    view = views[0] if len(views) else append(views, "sheetView", workbookViewId="0")
    for old in view.iterfind("{*}pane[@state='frozen']"):
        rows, columns = rows or int(old.get("ySplit", 0)), columns or int(old.get("xSplit", 0))
    del view[:]
    splits = {name: str(count) for name, count in (("xSplit", columns), ("ySplit", rows)) if count}
    active = "bottomRight" if rows and columns else "bottomLeft" if rows else "topRight"
    append(
        view,
        "pane",
        **splits,
        topLeftCell=address((rows + 1, columns + 1)),
        activePane=active,
        state="frozen",
    )


def set_rules(entry: Entry, ranges: str, wanted: Any) -> None:
    """They come before the rules that are there. None takes away those that lie within the ranges."""
    sheet, areas = entry.sheet, list(entry.areas(ranges, whole=True).values())
    if not wanted:
        for old in list(sheet.root.iter("{*}conditionalFormatting")):
            held = map(bounds, (old.get("sqref") or old.findtext("{*}sqref", "")).split())
            if all(any(a.holds(each[:2]) and a.holds(each[2:]) for a in areas) for each in held):
                remove(old)
        return
    rules = [_known(each, _OF_RULES) for each in (wanted if isinstance(wanted, list) else [wanted])]
    for old in sheet.root.iterfind(".//{*}cfRule[@priority]"):
        old.set("priority", str(int(old.get("priority")) + len(rules)))
    if len(listed := sheet.child("conditionalFormatting")):
        listed = append(sheet.root, "conditionalFormatting", sheet.root.index(listed))
    listed.set("sqref", " ".join(map(str, areas)))
    for priority, each in enumerate(rules, 1):
        kind = "colorScale" if "scale" in each else "dataBar" if "bar" in each else "expression"
        rule = append(listed, "cfRule", type=kind, priority=str(priority))
        if kind == "expression":
            if "if" not in each or not each.keys() & {"fill", *FONT}:
                raise Refusal('a rule is as {"if": "=$B2>5", "fill": "FFC7CE"}')
            rule.set("dxfId", entry.styles.difference(each))
            append(rule, "formula").text = str(entry.formula(str(each["if"]).removeprefix("="), areas[0][:2]))
            continue
        colours = each["scale"] if "scale" in each else [each["bar"]]
        if "scale" in each and (not isinstance(colours, list) or len(colours) not in (2, 3)):
            raise Refusal("a `scale` lists two or three colours, from the lowest to the highest")
        drawn = append(rule, kind)
        for point in (
            {"type": "min"},
            *[{"type": "percentile", "val": "50"}] * (len(colours) > 2),
            {"type": "max"},
        ):
            append(drawn, "cfvo", **point)
        for one in colours:
            append(drawn, "color", rgb=colour(one))
