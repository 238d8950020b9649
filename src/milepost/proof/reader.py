"""What the reader is shown, and when there is nothing for it to read."""

from __future__ import annotations

import difflib
import re

from milepost.events import Doubt, Json
from milepost.proof import citations, code_questions, file_roles
from milepost.proof.calls import REFERENCES
from milepost.proof.case import Case
from milepost.proof.claims import Claim
from milepost.proof.findings import Findings
from milepost.store.trees import Change
from milepost.text import clip

LONGEST_RESULT = 120_000
LONGEST_DIFF = 60_000
_MOST_OUTPUTS, _LONGEST_OUTPUT, _LONGEST_CODE = 6, 2000, 2500
_MOST_PASSAGES, _AROUND = 40, 400
_MOST_LISTED = 60


def is_needed(findings: Findings) -> bool:
    case = findings.case
    if _is_mended_for_a_reader(case):
        return True
    documents = [path for path in findings.texts if file_roles.suffix(path) in {*file_roles.REPORTS, ".txt"}]
    if case.is_about_code and _changed_code(findings):
        return not case.users_checks_decide or _is_untested(findings) or bool(documents)
    if _only_speaks_of_earlier_work(findings):
        return True
    claims = [claim for claim in findings.claims if claim.status != "label"]
    in_words = findings.found or "://" in case.answer or any(citations.quotations(case.answer))
    if documents or findings.edited or in_words or len(case.asked.requests) > 1:
        return bool(case.ledger.last_call or claims or documents)
    one_figure = len(case.asked.requests) == 1 and [c.by for c in claims] == ["audit"]
    return bool(claims or findings.tables) and not (one_figure and not findings.tables)


def _is_mended_for_a_reader(case: Case) -> bool:
    """Only a reader can tell that what a reader found is put right."""
    in_turn = any(each.code == "reader_fault" for sent in case.ledger.sent for each in sent)
    return in_turn or bool(_standing_faults(case))


def _standing_faults(case: Case) -> list[Doubt]:
    """Those that the user was last told of, if more work has been done. Replies in between only carry them on."""
    for stop in () if case.only_talks else reversed(case.ledger.answers):
        if faults := [doubt for doubt in stop.proof.doubts if doubt.kind == "reader"]:
            return faults
        if not any(doubt.kind == "earlier" for doubt in stop.proof.doubts):
            break
    return []


def _is_untested(findings: Findings) -> bool:
    return any(each.code == "gate_says_little" for each in findings.notes)


def _only_speaks_of_earlier_work(findings: Findings) -> bool:
    """Such a reply keeps the earlier verdict, though its words may name a wrong leader, direction or cause."""
    case = findings.case
    if not case.only_talks or case.is_about_code or findings.has_confirmed:
        return False
    had_figures = any(stop.proof.figures for stop in case.earlier_answers)
    return had_figures or (any(map(file_roles.is_data, case.handed_in)) and not code_questions.is_one(case))


def loose(findings: Findings) -> list[Claim]:
    """Numbers that are taken for labels unless the reader objects."""
    return [claim for claim in findings.claims if claim.is_open and claim.may_be_a_label]


def task(findings: Findings) -> Json:
    """The values of the reader's prompt. `cut` names what there is no room for."""
    case, room, texts, cut = findings.case, LONGEST_RESULT, {}, []
    for file, text in findings.texts.items() or [("", case.answer)]:
        if file not in findings.copies:
            texts[file], room = text[: max(0, room)], room - len(text)
            cut += [file] if room < 0 else []
    diff = "".join(diff_of(case, _changes_to_read(case)[path]) for path in _changed_code(findings))
    labels = {label for c in findings.claims for label in (c.code, *(c.trail.calls if c.trail else ()))}
    ran = [call for call in case.calls if call.kind == "code" and call.ok and call.name != REFERENCES]
    ran = [call for call in ran if call.finished]
    if case.is_about_code:  # What an earlier turn printed may be of code that has changed since.
        ran = [call for call in ran if call.finished and call.finished.seq > case.begins]
    origins = filter(None, map(case.trail.of_file, findings.texts))
    labels |= {label for origin in origins for label in origin.calls}
    latest = [call for call in ran[-1:] if call.finished and call.finished.seq > case.begins]
    behind = [call for call in ran if call.label in labels] + latest
    repeated = []
    if _only_speaks_of_earlier_work(findings) or any(claim.by == "earlier" for claim in findings.claims):
        behind, repeated = ran, _earlier_results(findings)
    return {
        "requests": case.asked.requests,
        "assumptions": case.assumptions,
        "gates": case.started.checks,
        "files": [
            path for path in case.turn_changes if path in case.files and not file_roles.is_by_product(path)
        ][:_MOST_LISTED],
        "texts": texts,
        "tables": [
            table.outline | {"name": table.name}
            for table in findings.tables
            if not (table.is_small or table.is_an_edit)
        ],
        "inputs": findings.inputs,
        "runs": [
            {
                "code": clip(call.text, _LONGEST_CODE),
                "output": clip(call.output.partition("[Flaw ")[0], _LONGEST_OUTPUT),
            }
            for call in ran
            if call in behind
        ][-_MOST_OUTPUTS:],
        "earlier": list(
            dict.fromkeys([*repeated, *(c.excerpt for c in findings.claims if c.by == "earlier")])
        ),
        "refactoring": any(each.code == "behaviour_kept" for each in findings.notes),
        "untested": _is_untested(findings),
        "standing": [doubt.text for doubt in _standing_faults(case)],
        "found": findings.found,
        "loose": list(dict.fromkeys(claim.text for claim in loose(findings)))[:_MOST_LISTED],
        "passages": _passages(findings),
        "diff": diff[:LONGEST_DIFF],
        "cut": cut + (_changed_code(findings)[-1:] if len(diff) > LONGEST_DIFF else []),
    }


def _earlier_results(findings: Findings) -> list[str]:
    """The last answer that had figures, and the words round those in its files."""
    stops = findings.case.earlier_answers
    last = next((stop for stop in reversed(stops) if stop.proof.figures), stops[-1])
    lines = dict.fromkeys(
        f"{each.before} {each.text} {each.after}" for each in last.proof.figures if each.file
    )
    return [last.answer, *list(lines)[:_MOST_LISTED]]


def _changed_code(findings: Findings) -> list[str]:
    case = findings.case
    own = [
        path
        for path in _changes_to_read(case)
        if not file_roles.is_by_product(path) and path not in findings.texts
    ]
    return own if case.is_about_code else []


def _changes_to_read(case: Case) -> dict[str, Change]:
    """A fault that stands may lie in an earlier turn's work."""
    return case.changes if _standing_faults(case) else case.turn_changes


def diff_of(case: Case, change: Change) -> str:
    path = change.path
    old, new = (case.text_of(entry) for entry in (change.old, change.new))
    if "\0" in old + new:
        return f"{path} was {change.kind}.\n"
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), path, path, lineterm="", n=8)
    return "".join(f"{line}\n" for line in lines)


def _passages(findings: Findings) -> list[Json]:
    """What stands around each quotation, and each figure that was read and not computed, in its source."""
    read = [call for call in findings.case.calls if call.kind in ("page", "shown", "code") and call.ok]
    quoted = [quote for text in findings.texts.values() for quote in citations.quotations(text)]
    quoted = [quote for quote in quoted if not any(quote in said for said in findings.case.said)]
    copied = [c.excerpt for c in findings.claims if c.origin == "page" and c.stated.numeral.precision > 1]
    passages: list[Json] = []
    for quote in list(dict.fromkeys([*quoted, *copied]))[:_MOST_PASSAGES]:
        words = re.findall(r"[^\W\u4e00-\u9fff]+|\w", max(citations.parts_of(quote), key=len))
        pattern = re.compile(r"\W*".join(map(re.escape, words)), re.I)
        places = ((call, pattern.search(call.output)) for call in read if quote not in call.text)
        call, found = next(((call, found) for call, found in places if found), (None, None))
        if quote not in quoted and any(found and found[0] in each["around"] for each in passages):
            continue
        if call and found:
            around = call.output[max(0, found.start() - _AROUND) : found.end() + _AROUND]
            passages.append(
                {
                    "quote": quote * (quote in quoted),
                    "where": next(iter(call.sources), "an input"),
                    "around": around,
                }
            )
        elif quote in quoted:
            passages.append({"quote": quote, "where": "", "around": ""})
    return passages
