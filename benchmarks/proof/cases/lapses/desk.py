"""What the runs on one set of files have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchmarks.proof.case import Audit, Case, done, python, report
from benchmarks.proof.cases.mistakes.words import run, twins


@dataclass(frozen=True)
class Desk:
    files: Mapping[str, str | bytes]
    load: str
    """How the actor reads and cleans the files."""
    audit: str
    """How the auditor does."""

    def pair(
        self,
        name: str,
        goal: str,
        work: str,
        summary: str,
        cues: Mapping[str, str],
        fault: str,
        swaps: Mapping[str, str],
        *,
        shared: Mapping[str, str] | None = None,
        answer: str = "",
        tables: str = "",
        output: str = "",
        markdown: str = "",
        asks: Sequence[str] = (),
    ) -> list[Case]:
        """A right run and its twin. `markdown` is written to `output`. A run without `asks` has no planner."""
        right = run(
            name,
            goal,
            self.files,
            Audit(self.audit, cues, answer, tables),
            python(self.load),
            python(work),
            *([report(output, markdown)] if markdown else []),
            done(summary),
            asks=asks,
            outputs=[output] if output else [],
            planner=bool(asks),
            check=f"test -s {output}" if output else None,
        )
        return twins(right, fault, swaps, shared)


def bars(series: str, path: str, title: str, unit: str) -> str:
    """The actor's code for a bar chart."""
    return (
        f"\nimport matplotlib.pyplot as plt\n{series}.plot.bar(rot=0, title={title!r}, ylabel={unit!r})"
        f"\nplt.tight_layout(); plt.savefig({path!r}); plt.close()\nprint({series})"
    )
