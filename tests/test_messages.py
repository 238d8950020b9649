import ast
import copy
import json
import re
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import milepost
from milepost import messages
from milepost.engine.budget import is_daily_limit
from milepost.errors import MilepostError, UsageError
from milepost.events import CANCELLED, Notice, RunStopped, Usage, parse_event
from milepost.messages import coded, explain, in_terminal
from milepost.proof.wording import sentence, unfinished
from milepost.reports.leaving.fields import sifted
from milepost.reports.lines import bill, event_lines

SOURCE = Path(milepost.__file__).parent
ENTRIES = messages.entries()
RELEASED = [line.split(" ", 1) for line in (SOURCE / "messages/released.txt").read_text().splitlines()]
EXEMPT = ("guest/", "evals/", "features/small/")
# Only a model reads these, or the guest wrote them.
FOR_MODELS = {"ToolError", "GuestError", "Refused"}
# Their codes are put together from the subject and a name.
BY_NAME = {"note", "line", "reply", "label", "page", "term", "slash", "limit"}
BY_DATA = ("doubt.", "button.", "milestone.", "guide.", "help.", "risk.level.", "value.", "schedule.every.")


@pytest.fixture(scope="module")
def nodes():
    files = {str(file.relative_to(SOURCE)): file for file in SOURCE.rglob("*.py")}
    return [
        (name, node)
        for name, file in files.items()
        if not name.startswith("guest/") or name.startswith("guest/tables/")
        for node in ast.walk(ast.parse(file.read_text()))
    ]


def called(node):
    return getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


def blanks(template):
    """A finding may hold a value for each language, named after it."""
    names = {field for _, field, _, _ in string.Formatter().parse(template) if field is not None}
    return {"en" if name == "zh" else name for name in names}


def test_every_code_in_the_source_has_an_entry_and_gives_exactly_its_values(nodes):
    calls = [
        node
        for _, node in nodes
        if called(node) in ("coded", "doubt") and isinstance(node.args[0], ast.Constant)
    ]
    assert len(calls) > 400
    for call in calls:
        code, given = call.args[0].value, {keyword.arg for keyword in call.keywords}
        assert code in ENTRIES
        assert None in given or given == blanks(ENTRIES[code]["en"]), code


def test_no_entry_is_unused(nodes):
    texts = {node.value for _, node in nodes if isinstance(node, ast.Constant)} | {c for c, _ in RELEASED}
    written = "".join(file.read_text() for kind in ("js", "html") for file in SOURCE.rglob(f"*.{kind}"))
    starts = tuple(text for text in texts if isinstance(text, str) and re.fullmatch(r"[a-z_]+_", text))

    def is_used(code):
        subject, _, name = code.partition(".")
        if code in texts or code.startswith(BY_DATA):
            return True
        if subject == "page":
            return json.dumps(ENTRIES[code]["en"], ensure_ascii=False) in written
        # A workbook's parts are named in the guest.
        by_name = name in texts or name.startswith(starts) or name in written or subject == "term"
        return subject in BY_NAME and (by_name or name.startswith("from_"))

    assert [code for code in ENTRIES if not is_used(code)] == []


def test_both_languages_have_the_same_blanks_and_a_page_names_no_flag():
    for code, entry in ENTRIES.items():
        assert blanks(entry["en"]) == blanks(entry["zh"]), code
        for words in entry.get("page", {}).values():
            assert blanks(words) <= blanks(entry["en"]), code
            assert not re.search(r"--[a-z]|milepost [a-z]", words), code
        if len(re.findall(r"[a-z]+ ", re.sub(r"\{\w*\}", "", entry["en"]))) > 2:
            assert re.search("[一-鿿]", entry["zh"]), code


def test_no_error_for_people_is_raised_with_a_bare_sentence(nodes):
    classes = {n.name: [ast.unparse(b) for b in n.bases] for _, n in nodes if isinstance(n, ast.ClassDef)}

    def is_for_people(name):
        if name in FOR_MODELS or name == "MissingExtra":
            return False
        return name in ("MilepostError", "HTTPException", "Halt") or any(
            map(is_for_people, classes.get(name, ()))
        )

    def is_sentence(node):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        return any(isinstance(part, ast.Constant) and " " in str(part.value) for part in parts)

    assert [
        f"{file}:{node.lineno}"
        for file, node in nodes
        if not file.startswith(EXEMPT)
        and (called(node) == "notify" or is_for_people(called(node)))
        and any(map(is_sentence, node.args))
    ] == []


def test_an_error_has_its_code_and_values_and_plain_text_still_works():
    error = UsageError(coded("run.ambiguous", name="{found.__class__}", found="a, b"))
    assert (error.code, error.values) == ("run.ambiguous", {"name": "{found.__class__}", "found": "a, b"})
    assert "'{found.__class__}' begins" in str(error) and "{found.__class__}" in explain(error, "zh").text
    assert copy.deepcopy(error).code == error.code
    plain = MilepostError("It went {wrong}.")
    assert (plain.code, explain(plain).text) == ("", "It went {wrong}.")


def test_advice_for_a_terminal_stays_off_the_page():
    said = coded("run.no_question", run="r1")
    assert "--message" in in_terminal(said, "en") and "--message" in in_terminal(said, "zh")
    assert [explain(said, each).text for each in ("en", "zh")] == [
        "Run r1 has no open question.",
        "任务 r1 没有待回答的问题。",
    ]


def test_a_cause_is_translated_too_after_the_log_has_held_it():
    cause = coded("model.busy", model="openai/x", status=429, said="Slow down")
    notice = Notice(text=coded("model.retry", cause=cause, attempt=1, most=5, seconds="2.0"))
    assert notice.text == "openai/x answered 429: Slow down. Retry 1 of 5 in 2.0 s."
    chinese = "openai/x 的服务商正在限流（429）。2.0 秒后重试（第 1 次，共 5 次）。"
    assert explain(parse_event(notice.model_dump_json()).said, "zh").text == chinese
    assert explain(notice.text, "zh").text == chinese


def test_every_released_sentence_keeps_its_code_and_its_chinese():
    for code, start in RELEASED:
        found = explain(re.sub(r"\{\w*\}", "7", start), "zh-CN")
        assert found.code == ".".join(code.split(".")[:2]) and re.search("[一-鿿]", found.text), start


def test_a_stored_event_gets_its_code_as_it_is_read():
    def stop(reason):
        return parse_event(json.dumps({"type": "run_stopped", "status": "limit", "reason": reason}))

    assert stop("Interrupted.").code == CANCELLED != stop("Stopped on request.").code
    assert is_daily_limit(stop("Going on could pass the daily limit of $2. Resume tomorrow, or raise it."))
    assert stop("Going on could pass the run limit of 1,000 steps. Resume.").values == {"cap": "1,000"}
    assert parse_event(RunStopped(status="failed", reason="Interrupted.").model_dump_json()).code == ""


@pytest.mark.parametrize("listed_only", [True, False])
def test_what_is_hidden_in_a_sentence_does_not_leave_in_its_values(listed_only):
    notice = Notice(text=coded("project.command_failed", command="Ada", output="Lovelace"))
    left = sifted(notice, lambda text, _: re.sub("Ada.*Lovelace", "[hidden]", text), listed_only)
    assert "Lovelace" not in left.model_dump_json() + explain(left.said, "zh").text
    assert sifted(notice, lambda text, _: text, listed_only) == notice


@pytest.mark.parametrize("values", [{}, {"run": {"code": "gone"}}, {"run": {"code": [], "values": 1}}])
@pytest.mark.parametrize("code", ["run.no_question", "from.the_future", "../errors.x"])
def test_an_event_with_an_unknown_code_or_odd_values_shows_its_text(code, values):
    said = Notice(text="As it was.", code=code, values=values).said
    assert explain(said, "zh").text == in_terminal(said, "zh") == "As it was."


def test_the_terminal_counts_one_step_and_speaks_chinese():
    assert bill(Usage(steps=1)).endswith(" 1 step") and bill(Usage(steps=2)).endswith(" 2 steps")
    [(line, _)] = event_lines(Notice(text=coded("project.setting_up", command="make")), "zh")
    assert line == "正在准备环境：make"


@given(
    st.lists(st.sampled_from([" answered ", ": ", ". ", "{x}", " Going on with ", "\n"]) | st.text()).map(
        "".join
    )
)
def test_no_text_breaks_the_explaining(text):
    assert explain(text * 40, "zh").code in ("", *ENTRIES)


def test_a_receipt_says_in_chinese_why_checking_broke_down():
    error = MilepostError(coded("model.busy", model="openai/x", status=429, said="Slow down"))
    assert str(error) in unfinished("audit", error).text
    assert in_terminal(error, "zh") in sentence(unfinished("audit", error), "zh")
    assert unfinished("audit", KeyError()).text.endswith("KeyError")
