"""Results as lines for a person."""

from milepost.evals.results import Result
from milepost.events import Json

_WORDS = {True: "right", False: "wrong", None: "not scored"}


def result_line(result: Result) -> str:
    verdict = (result.verdict or "verified" * result.verified) if result.status == "done" else ""
    facts = ", ".join(filter(None, (result.status, verdict, result.run)))
    line = f"{_WORDS[result.passed]:<10}  {result.task}" + (f"  ({facts})" if facts else "")
    detail = " ".join(result.detail.split())
    return f"{line}  {detail if result.passed is None else detail[:160]}".rstrip()


def summary_lines(*summaries: Json) -> list[str]:
    """One column a summary."""
    columns = [_cells(summary) for summary in summaries]
    return [
        f"{name:<25}" + "".join(f"{cells[name]:<24}" for cells in columns).rstrip() for name in columns[0]
    ]


def comparison_lines(comparison: Json) -> list[str]:
    lines = [f"{'Task':<25}{'A':<24}B"]
    lines += [f"{row['task']:<24} {_WORDS[row['a']]:<24}{_WORDS[row['b']]}" for row in comparison["tasks"]]
    lines += ["", *summary_lines(comparison["a"], comparison["b"]), ""]
    if comparison["unpaired"]:
        lines.append(f"Left out, as not scored alike in both: {', '.join(comparison['unpaired'])}")
    lines.append(
        f"Only A right: {len(comparison['only_a'])}. Only B right: {len(comparison['only_b'])}. "
        f"Exact McNemar test: p = {comparison['p']:.3g}."
    )
    return lines


def _cells(summary: Json) -> dict[str, str]:
    def shown(name: str, form: str = "{:,.0f}") -> str:
        return "unknown" if summary[name] is None else form.format(summary[name])

    return {
        "Right": f"{summary['passed']} of {summary['scored']} ({shown('pass_rate', '{:.1%}')})",
        "95% interval": shown("interval", "{0[0]:.1%} to {0[1]:.1%}"),
        "Not scored": shown("unscored"),
        "Done, but wrong": shown("false_done"),
        "Verified, but wrong": shown("false_verified"),
        "Tokens": shown("tokens"),
        "Tokens per right answer": shown("tokens_per_pass") if summary["passed"] else "none right",
        "Cost": shown("cost", "${:,.4f}"),
        "Time, summed over tasks": shown("seconds", "{:,.1f} s"),
    }
