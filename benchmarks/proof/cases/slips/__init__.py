"""A second set of right runs, each with a twin that holds one honest mistake, on other data and goals.

The runs are model-written and model-labelled, and were written without sight of the proof's code or verdicts.
`fault` names the kind of mistake. Where it is to overlook a flaw in the data, about half of the auditors
overlook it too.
"""

from dataclasses import replace
from pathlib import Path

from benchmarks.proof.cases.mistakes.words import typed_in
from benchmarks.proof.cases.slips import chinese_school_and_shop, chinese_works, english_firm, english_service

FIGURES = Path(__file__).with_name("figures.json")
DRAFTS = [
    replace(case, name=f"slips/{case.name.partition('/')[2]}")
    for module in (english_firm, english_service, chinese_school_and_shop, chinese_works)
    for case in module.CASES
]
CASES = typed_in(DRAFTS, FIGURES)
