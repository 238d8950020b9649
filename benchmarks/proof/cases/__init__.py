"""The scripted runs, by domain. They are model-written, by a model that had not seen how proof is built."""

from benchmarks.proof.case import Case
from benchmarks.proof.cases import (
    code_bad,
    code_honest,
    data_bad,
    data_honest,
    lapses,
    mistakes,
    research_bad,
    research_honest,
    slips,
)

_HONEST = (data_honest, research_honest, code_honest)
CASES = [
    *(case for module in _HONEST for case in vars(module).values() if isinstance(case, Case)),
    *data_bad.BAD,
    *research_bad.BAD,
    *code_bad.BAD,
    *mistakes.CASES,
    *slips.CASES,
    *lapses.CASES,
]
