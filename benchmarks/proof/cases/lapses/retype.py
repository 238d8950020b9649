"""Records the figures that each actor types. Run it after any change to the data or to an actor:

uv run --no-project --with pandas,duckdb,openpyxl,matplotlib python -m benchmarks.proof.cases.lapses.retype
"""

from benchmarks.proof.cases.lapses import DRAFTS, FIGURES
from benchmarks.proof.cases.mistakes.retype import record

if __name__ == "__main__":
    record(DRAFTS, FIGURES)
