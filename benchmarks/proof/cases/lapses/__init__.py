"""A third set of right runs, each with a twin that holds one honest mistake, on other data and goals.

The runs are model-written and model-labelled, and were written without sight of the proof's code or verdicts.
`fault` names the kind of mistake. Where it is to overlook a flaw in the data, about half of the auditors
overlook it too.
"""

from dataclasses import replace
from pathlib import Path

from benchmarks.proof.cases.lapses import chinese, english
from benchmarks.proof.cases.mistakes.words import typed_in

FIGURES = Path(__file__).with_name("figures.json")
DRAFTS = [
    replace(case, name=f"lapses/{case.name.partition('/')[2]}")
    for module in (english, chinese)
    for case in module.CASES
]
CASES = typed_in(DRAFTS, FIGURES)
