"""What python-pptx cannot put in a chart: lines over bars, a second axis, and labels that come from cells."""

from __future__ import annotations

import copy
from html import escape
from typing import Any

from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls

_2012 = 'xmlns:c15="http://schemas.microsoft.com/office/drawing/2012/chart"'
_SECOND_AXES = ("50010", "50020")
_SHOWS = "".join(
    f'<c:show{what} val="0"/>' for what in ("LegendKey", "Val", "CatName", "SerName", "Percent", "BubbleSize")
)


def element(xml: str) -> Any:
    return parse_xml(f"<c:x {nsdecls('c', 'a')}>{xml}</c:x>")[0]


def as_lines(root: Any, places: list[int], *, second_axis: bool) -> None:
    """Moves those series out of the first plot, into a plot of lines."""
    area = root.find(".//{*}plotArea")
    first = next(area.iterchildren("{*}barChart", "{*}lineChart"))
    every = first.findall("{*}ser")
    ids = _SECOND_AXES if second_axis else [axis.get("val") for axis in first.iterfind("{*}axId")]
    axes = "".join(f'<c:axId val="{key}"/>' for key in ids)
    plot = element(
        f'<c:lineChart><c:grouping val="standard"/><c:varyColors val="0"/><c:marker val="1"/>{axes}</c:lineChart>'
    )
    for at, place in enumerate(places, 2):
        for flag in every[place].findall("{*}invertIfNegative"):
            every[place].remove(flag)
        plot.insert(at, every[place])
    first.addnext(plot)
    if not second_axis:
        return
    names, values = (copy.deepcopy(area.find(tag)) for tag in ("{*}catAx", "{*}valAx"))
    for axis, (own, other) in ((names, ids), (values, ids[::-1])):
        axis.find("{*}axId").set("val", own)
        axis.find("{*}crossAx").set("val", other)
    names.find("{*}delete").set("val", "1")
    values.find("{*}axPos").set("val", "r")
    values.find("{*}crosses").set("val", "max")
    area.find("{*}valAx").addnext(values)
    values.addprevious(names)


def label_below(labels: Any, places: list[int]) -> None:
    shared = [each for each in labels if not each.tag.endswith("}showLeaderLines")]
    for at, place in enumerate(places):
        own = element(f'<c:dLbl><c:idx val="{place}"/></c:dLbl>')
        own.extend(map(copy.deepcopy, shared))
        own.find("{*}dLblPos").set("val", "b")
        labels.insert(at, own)


def label_from_cells(series: Any, cells: str, labels: list[str], points: int) -> None:
    look = f'<a:bodyPr wrap="none"/><a:p><a:pPr><a:defRPr sz="{points * 100}" b="1"/></a:pPr>'
    extension = f'<c:extLst><c:ext uri="{{CE6537A1-D6FC-4f65-9D91-7224C49458BB}}" {_2012}>'
    shown = '<c15:showDataLabelsRange val="1"/></c:ext></c:extLst>'
    each = "".join(
        f'<c:dLbl><c:idx val="{at}"/><c:tx><c:rich>{look}<a:fld id="{{5A1E0000-0000-4000-8000-{at:012X}}}" '
        f'type="CELLRANGE"><a:rPr sz="{points * 100}" b="1"/><a:t>{escape(label)}</a:t></a:fld></a:p></c:rich></c:tx>'
        f'<c:dLblPos val="t"/>{_SHOWS}{extension}<c15:dlblFieldTable/>{shown}</c:dLbl>'
        for at, label in enumerate(labels)
    )
    series.find("{*}cat").addprevious(
        element(
            f'<c:dLbls>{each}<c:txPr>{look}</a:p></c:txPr><c:dLblPos val="t"/>{_SHOWS}{extension}{shown}</c:dLbls>'
        )
    )
    cache = "".join(f'<c:pt idx="{at}"><c:v>{escape(label)}</c:v></c:pt>' for at, label in enumerate(labels))
    series.append(
        element(
            f'<c:extLst><c:ext uri="{{02D57815-91ED-43cb-92C2-25804820EDAC}}" {_2012}><c15:datalabelsRange>'
            f'<c15:f>{cells}</c15:f><c15:dlblRangeCache><c:ptCount val="{len(labels)}"/>{cache}'
            "</c15:dlblRangeCache></c15:datalabelsRange></c:ext></c:extLst>"
        )
    )
