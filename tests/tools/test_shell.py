import re

import pytest

from milepost.tools.base import ToolError
from milepost.tools.files import edit_file, read_file, write_file
from milepost.tools.python import python
from milepost.tools.shell import shell
from tests.support.context import open_context


async def test_a_failing_command_is_not_reported_as_ok(context):
    failed = await context.use(shell, command="echo out; echo err >&2; exit 3")
    assert (failed.output, failed.ok, failed.data["exit_code"]) == ("out\nerr\n[Exit code 3.]", False, 3)
    quiet = await context.use(shell, command="true")
    assert (quiet.output, quiet.ok) == ("[Exit code 0, no output.]", True)
    with pytest.raises(ToolError, match="must be a bash command"):
        await context.use(shell, command=" ")


async def test_waiting_for_input_or_for_ever_does_not_hang(context):
    result = await context.use(shell, command='read x; echo "got <$x>"; sleep infinity', timeout=1)
    assert result.output.startswith("got <>\n[Timed out after 1 s")
    assert "background=true" in result.output
    assert (result.ok, result.data["exit_code"]) == (False, None)


async def test_the_model_cannot_ask_for_more_time_than_the_settings_allow(tmp_path):
    async with open_context(tmp_path, sandbox={"max_timeout": 0.2}) as context:
        for timeout in (9999, 0, -1, None):
            result = await context.use(shell, command="sleep 60", timeout=timeout)
            assert "Timed out after 0.2 s" in result.output
            assert "longer timeout" not in result.output


async def test_a_server_can_be_started_queried_and_stopped_as_the_result_says(context):
    (context.workspace / "a.txt").write_text("served")
    job = await context.use(shell, command="python -m http.server 8123 -b 127.0.0.1", background=True)
    log, stop = re.search(r"Log: (\S+) ; stop it with: (.*)\]", job.output).groups()
    fetch = "python -c \"import urllib.request as u; print(u.urlopen('http://127.0.0.1:8123/a.txt').read())\""
    answer = await context.use(shell, command=f"until {fetch} 2>/dev/null; do sleep 0.1; done")
    assert job.ok and "served" in answer.output
    assert "GET /a.txt" in (await context.use(read_file, path=log)).output
    assert (await context.use(shell, command=stop)).ok
    assert not (await context.use(shell, command=f"sleep 0.2; {fetch}")).ok


async def test_a_job_left_behind_with_an_ampersand_is_mentioned(context):
    result = await context.use(shell, command="sleep 60 &")
    assert result.ok and "left a job running" in result.output


async def test_the_error_after_fifty_megabytes_reaches_the_model(context):
    command = f"echo first; yes {'x' * 99} | head -n 500000; echo the error >&2; false"
    result = await context.use(shell, command=command)
    assert len(result.output) <= context.settings.context.max_result
    assert result.output.startswith("first") and "the error\n" in result.output
    path = re.search(r"the rest in (\S+)\]", result.output)[1]
    middle = await context.use(read_file, path=path, offset=250_000, limit=1)
    assert middle.output == "x" * 99 + "\n[Lines 250000-250000 of 500002. Continue with offset=250001.]"


async def test_ratings_follow_the_run_that_makes_the_call(tmp_path):
    calls = [
        (shell, {"command": "rm -r data"}),
        (python, {"code": "shutil.rmtree('data')"}),
        (write_file, {"path": "/etc/x"}),
        (edit_file, {"path": ["not a path"]}),
    ]

    async def risks(run, **options):
        async with open_context(tmp_path, run=run, **options) as context:
            return [(await tool.rate(arguments, context)).risk for tool, arguments in calls]

    assert await risks("a") == ["medium"] * 4
    assert await risks("b", in_place=True) == ["high", "high", "medium", "medium"]
    assert await risks("c", sandbox={"backend": "none"}) == ["medium", "medium", "high", "medium"]


def test_descriptions_do_not_swell_every_request():
    for tool in (shell, python, read_file, write_file, edit_file):
        assert len(tool.spec.model_dump_json().encode()) <= 300
