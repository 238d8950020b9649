"""Reading a result into claims, with their sources and the flaws that the record has found behind them."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterable
from dataclasses import replace

from milepost.events import Json, Note, ProofRan
from milepost.guest.text.numbers import Index, Reading, index_of, values
from milepost.proof import (
    arithmetic,
    citations,
    cited_documents,
    code_questions,
    file_roles,
    sources,
    workbooks,
)
from milepost.proof.claims import Claim, Table, chart_text, claims_in
from milepost.proof.deliverables import MOST_FILES
from milepost.proof.findings import Findings
from milepost.proof.references import references_in
from milepost.proof.trail import Origin
from milepost.proof.wording import listed, note, plain
from milepost.record import Chart, Flaw, Record, advice

_LONE_NUMBER = re.compile(r"^[-\u2212]?[\d.,]+$", re.M)
_MOST_POINTS = 60
_MOST_SOURCES = 200


def _cites(text: str) -> bool:
    return "://" in text or cited_documents.has_any(text)


async def read(findings: Findings) -> None:
    case, files = findings.case, findings.files
    findings.texts[""] = case.answer
    given: dict[str, str] = {}
    for path, opened in (await files.open(files.results[:MOST_FILES])).items():
        if path in findings.edited:
            given[path] = workbooks.take_in(findings, path)
        elif "error" not in opened and not opened.get("empty"):
            before = await files.as_handed_in(path)
            given[path] = before.get("text", "")
            take_in(findings, path, opened, before)
    said = "\n".join(findings.texts.values())
    for path in case.made:
        if file_roles.is_glance(path) and path in said and path not in findings.texts:
            take_in(findings, path, {}, {})
    unfilled = [
        path for path, text in findings.texts.items() if references_in(text) and path not in case.handed_in
    ]
    findings.notes += [note("unfilled", file=path) for path in unfilled]
    if working := [path for path in files.data_files if path not in findings.texts]:
        findings.notes.append(note("working_files", files=listed(working)))
    await asyncio.to_thread(find_claims, findings, given)

    async def follow() -> ProofRan:
        texts = {file: text for file, text in findings.texts.items() if _cites(text)}
        await (documents := cited_documents.Documents(case)).open(texts)
        return await asyncio.to_thread(citations.prove, case, texts, findings.claims, documents)

    if _cites(said):
        # Mending may add a source and leave the words as they were.
        about = (
            case.ledger.version,
            case.answer,
            list(findings.texts),
            case.ledger.last_call,
            case.assumptions,
        )
        findings.notes += (await case.once("citations", about, follow)).notes


def take_in(findings: Findings, path: str, opened: Json, before: Json) -> None:
    chart = findings.case.trail.chart(path)
    # The numbers on a chart's axes are no claims.
    findings.texts[path] = _LONE_NUMBER.sub("", opened.get("text", "")) if chart else opened.get("text", "")
    if chart or file_roles.suffix(path) in file_roles.PICTURES:
        return _take_in_chart(findings, path, chart)
    if original := findings.files.copied_from(path):
        findings.copies[path] = original
        return None
    untouched = {table["digest"] for table in before.get("tables", ())}
    for outline in opened.get("tables", ()):
        # A small sheet has its own layout, so only its cells can be asked for.
        if outline["digest"] not in untouched and not (outline["small"] and outline["sheet"]):
            findings.tables.append(Table(path, outline))
            findings.texts[path] += "".join(f"\n{line}" for line in outline["above"] if not outline["small"])
    findings.notes += [note(code, file=path) for code in ("cut", "scripted") if opened.get(code)]
    return None


def _take_in_chart(findings: Findings, path: str, chart: Chart | None) -> None:
    """A few points are figures, and many a table. Series with no names of their own are the strokes of a drawing."""
    series = chart.series if chart else ()
    rows = [[each.name, *point] for each in series for point in zip(each.labels, each.values, strict=False)]
    if not chart or not chart.complete or not rows or len({each.name for each in series}) < len(series):
        findings.notes.append(note("picture_unread", file=path))
    elif len(rows) <= _MOST_POINTS:
        findings.texts[path] += chart_text(chart)
    else:
        from milepost.guest.proof.grids import Grid

        rows = [["" if cell is None else cell for cell in row] for row in rows]
        outline = Grid(f"chart {chart.title}".strip(), [["series", "x", "y"], *rows]).outline()
        names = "; ".join(each.name for each in series)
        outline["legend"] = f"x is {chart.across or 'the place along the axis'}. The series are: {names}."
        findings.tables.append(Table(path, outline | {"small": False, "points": rows}))


def find_claims(findings: Findings, given: dict[str, str]) -> None:
    case = findings.case
    found = cited_documents.Documents(case).without_page_numbers(claims_in(findings.texts, given))
    claims = findings.claims = sources.trace(case, found)
    in_answer = [claim for claim in claims if not claim.file and claim.is_open]
    if in_answer and code_questions.is_one(case):
        code_questions.label_what_is_quoted(case, in_answer)
        in_answer = [claim for claim in in_answer if claim.is_open]
    if case.is_about_code:
        _confirm_what_the_work_shows(findings, in_answer)
    _confirm_by_recipes(findings)
    if case.earlier_answers and not findings.worked_in_turn:
        _confirm_as_before(findings, in_answer)
    telling = [c for c in claims if c.trail and not c.may_be_a_label and c.stated.numeral.precision > 1]
    telling = telling or [claim for claim in claims if claim.trail and not claim.may_be_a_label]
    stated = index_of(claim.stated.numeral.value for claim in claims if claim.stated.numeral.value > 9)
    behind = {claim: _behind(claim, stated) for claim in telling}
    for claim in _comparisons(telling):
        claim.flaws, behind[claim] = frozenset(), None
    origins = [*behind.values(), *_behind_whole_files(findings).values()]
    if not any(origins) and findings.worked_in_turn and not case.is_about_code:
        origins = [_behind_the_last_call(findings)]
    add_flaws(findings, origins)


def _behind(claim: Claim, stated: Index[None]) -> Origin | None:
    """A figure that says how large a flaw is does not suffer from it, nor does the count that it is set against."""

    def describes(flaw: Flaw) -> bool:
        is_told = stated.holds([Reading(flaw.rows, 0), Reading(flaw.of_rows - flaw.rows, 0)])
        return index_of([flaw.rows, abs(flaw.amount or 0), *[flaw.of_rows] * is_told]).holds(claim.readings)

    assert claim.trail
    flaws = (flaw for flaw in claim.trail.flaws if not describes(flaw))
    origin = replace(claim.trail, flaws=tuple(flaws))
    claim.flaws = frozenset(flaw.id for flaw in origin.flaws) - origin.beside
    return origin


def _behind_whole_files(findings: Findings) -> dict[str, Origin | None]:
    """Data and long tables are followed as files, and not figure by figure."""
    whole = {path for path in findings.texts if path and file_roles.suffix(path) not in file_roles.REPORTS}
    return {path: findings.case.trail.of_file(path) for path in whole | {t.file for t in findings.tables}}


def _comparisons(claims: list[Claim]) -> list[Claim]:
    """As in "with the repeats it would be": the result also gives the sound figure, and how far this one is off."""
    flawed = [claim for claim in claims if claim.flaws and not claim.stated.numeral.percent]
    return list(arithmetic.derived(flawed, [claim for claim in claims if not claim.flaws]))


def add_flaws(findings: Findings, origins: Iterable[Origin | None]) -> None:
    for origin in filter(None, origins):
        for flaw in origin.flaws:
            # One flaw may reach a total and a unit price, and it is the total that is at stake.
            known = findings.flaws.get(flaw.id, flaw)
            findings.flaws[flaw.id] = max(known, flaw, key=lambda each: abs(each.amount or 0))


def _behind_the_last_call(findings: Findings) -> Origin | None:
    """An answer in words alone rests on what was worked out last."""
    done = [call.finished for call in findings.case.calls if call.ok and call.finished]
    records = [Record.model_validate(each.data["record"]) for each in done if "record" in each.data]
    last = next((record for record in reversed(records) if record.calculations), None)
    return findings.case.trail.of_record(last) if last else None


def _confirm_what_the_work_shows(findings: Findings, claims: list[Claim]) -> None:
    """An answer about a program may quote its code, and what it or its checks printed. Data needs an audit."""
    case = findings.case
    results = [result.output for result in map(case.ledger.result_of, case.commands) if result]
    code = [
        path for path in (*case.changes, *filter(file_roles.is_test, case.handed_in)) if path in case.files
    ]
    code = [path for path in code if path not in findings.texts and not file_roles.is_by_product(path)]
    texts = [*results, *(case.text_of(case.files[path]) for path in code[:_MOST_SOURCES])]
    shown = index_of(value for text in texts if claims for value, _ in values(text.replace(",", ", ")))
    queried = any(call.query for call in case.calls)
    for claim in claims:
        from_data = claim.trail and any(
            map(file_roles.is_data, set(claim.trail.files) & case.handed_in.keys())
        )
        if claim.may_be_a_label:
            claim.status = "label"
        elif not (from_data or queried) and (claim.origin != "none" or shown.holds(claim.readings)):
            claim.confirm("run")


def _confirm_by_recipes(findings: Findings) -> None:
    """A recipe that was called as a tool has run checks of its own."""
    proved = {
        call.label for call in findings.case.calls if call.finished and call.finished.data.get("verified")
    }
    for claim in findings.claims:
        if claim.code in proved:
            claim.confirm("check")


def _confirm_as_before(findings: Findings, claims: list[Claim]) -> None:
    """A reply that works nothing out may repeat a figure of the last result. The reader sees both lines."""
    stops = findings.case.earlier_answers
    last_work = max((step.event.seq for step in findings.case.ledger.steps), default=0)
    known = Index(
        (value, figure)
        for stop in stops
        if stop.seq > last_work and stop.verified
        for figure in stop.proof.figures
        if figure.status == "confirmed"
        for value, _ in values(figure.text)
    )
    for claim in claims:
        if not claim.may_be_a_label and (figure := next(known.near(claim.readings), None)):
            claim.confirm("earlier")
            claim.excerpt = claim.excerpt or figure.excerpt


def flaw_notes(findings: Findings) -> tuple[list[Note], list[Note]]:
    """Those that are doubts, and those that the actor has chosen on purpose."""
    doubts, chosen = [], []
    for flaw in findings.flaws.values():
        reached = _only_reached(findings, flaw)
        facts = {
            "id": flaw.id,
            "input": flaw.file,
            "column": flaw.column,
            "rows": f"{flaw.rows:,}",
            "of_rows": f"{flaw.of_rows:,}",
            "examples": ", ".join(flaw.examples),
            "measure": flaw.measure,
            "amount": "" if flaw.amount is None else plain(flaw.amount),
            "file": next((path for path in reached.values() or findings.texts if path), ""),
        } | ({"bears_on": listed(reached)} if reached else {})
        if reason := findings.case.assumption_about(flaw.id):
            chosen.append(note(flaw.kind, **facts, reason=without_ids(findings, reason).strip(",.;")))
        else:
            only = f" It is behind only these, which may be meant: {listed(reached)}." * bool(reached)
            doubts.append(note(flaw.kind, **facts, advice=advice(flaw) + only))
    return doubts, chosen


def _only_reached(findings: Findings, flaw: Flaw) -> dict[str, str]:
    """The tables and figures that the flaw is behind, each with its file. Empty if it may be behind them all."""
    traced = [claim for claim in findings.claims if claim.trail and not claim.may_be_a_label]
    reached = [claim for claim in traced if flaw.id in claim.flaws]
    if not reached or not any(sources.is_calculated(c) for c in traced if flaw.id not in c.flaws):
        return {}
    origins = _behind_whole_files(findings)
    files = [path for path, origin in origins.items() if origin and flaw.id in {f.id for f in origin.flaws}]
    spellings = {claim.stated.value: claim.signed for claim in reversed(reached)}
    return {path: path for path in sorted(files)} | {spellings[c.stated.value]: c.file for c in reached}


def without_ids(findings: Findings, text: str) -> str:
    """The actor names a flaw by an id, which means nothing to the user."""
    ids = [
        *(re.escape(flaw.id) for flaw in findings.case.trail.flaws()),
        *findings.flaws,
        r"\b(?:lost|cells)-[a-z-]+",
    ]
    named = rf"(?:{'|'.join(ids)})[,，、]? ?"
    return re.sub(rf" ?[(\[（【](?:{named})+[)\]）】]|{named}", "", text).strip(" :：-–—")
