import re
from pathlib import Path

import pytest

import milepost.prompts
from milepost.models.small.examples import examples_for, lead_of
from milepost.models.small.script import split_reply
from tests.support.context import open_context

COMMON = examples_for("")
TEMPLATE = Path(milepost.prompts.__file__).with_name("local_example.md").read_text(encoding="utf-8")
BRANCHES = re.findall("{% (?:el)?if mentions.*", TEMPLATE)
CUES = [" ".join(re.findall(r'mentions\("([^"]+)"', line)) for line in BRANCHES]
CUES += ["mann-whitney", "kruskal", "spearman correlation", "significant spearman correlation"]


@pytest.mark.parametrize(
    ("goal", "method"),
    [
        ("Is the price normally distributed? Use Shapiro-Wilk.", "stats.shapiro"),
        ("How are price and size correlated?", ".corr("),
        ("Is the correlation of price and size significant?", "stats.pearsonr"),
        ("求价格的总体标准差", "ddof=0"),
        ("用t检验比较两组", "ttest_ind"),
    ],
)
def test_the_method_that_a_task_names_is_shown_last_after_the_cached_examples(goal, method):
    *common, _, script = examples_for(goal)
    assert common == COMMON and method in script


@pytest.mark.parametrize(
    "goal", ["What is the best test score?", "Give the mean. Do not use Z-scores.", "求均值，不要做回归"]
)
def test_a_method_that_was_not_asked_for_is_not_shown(goal):
    assert examples_for(goal) == COMMON


@pytest.mark.parametrize("cue", ["", *CUES])
def test_the_lines_that_begin_the_models_script_suit_any_table(cue):
    lead = lead_of(examples_for(cue)[-1])
    assert lead and not re.search("Weight|Days|Depot|parcel", lead)


async def test_every_example_runs_and_prints_what_it_was_asked_for(tmp_path):
    examples = [*zip(COMMON[::2], COMMON[1::2], strict=True), *(examples_for(cue)[-2:] for cue in CUES)]
    scripts = [split_reply(reply)[1] for _, reply in examples]
    assert len(set(scripts)) == len(scripts)
    rows = [f"P{n},{['East', 'West'][n % 2]},{n * 7 % 31 + 0.5 if n else ''},{n % 3}" for n in range(60)]
    async with open_context(tmp_path) as context:
        (context.workspace / "parcels.csv").write_text("\n".join(["Parcel,Depot,Weight (kg),Days", *rows]))
        (context.workspace / "all.py").write_text("\n".join(scripts))
        result = await context.sandbox.run("python all.py", timeout=120)
    wanted = [re.sub(r" \(.*\)", "", task.rpartition("prints: ")[2]).split(", ") for task, _ in examples]
    assert [line.partition(":")[0] for line in result.output.splitlines()] == [n for w in wanted for n in w]
    assert "nan" not in result.output
