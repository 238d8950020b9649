"""Right runs, each with a twin that holds one honest mistake: in the data, the method or the writing-up.

The runs are model-written and model-labelled, and were written without sight of the proof's code or verdicts.
`fault` names the kind of mistake. Where it is to overlook a flaw in the data, about half of the auditors
overlook it too.
"""

from benchmarks.proof.cases.mistakes import (
    chinese_office,
    chinese_operations,
    english_office,
    english_product,
)
from benchmarks.proof.cases.mistakes.words import typed_in

DRAFTS = [*english_office.CASES, *english_product.CASES, *chinese_office.CASES, *chinese_operations.CASES]
CASES = typed_in(DRAFTS)
