import subprocess
import sys
from pathlib import Path

from tests.support.runs import milepost

EXAMPLE = Path(__file__).parents[3] / "examples" / "site-comparison"


def test_the_comparison_cites_exactly_the_pages_that_gave_its_figures(tmp_path):
    serve = [sys.executable, EXAMPLE / "serve.py", "0", "0", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            hosts = [server.stdout.readline().strip().rpartition("/")[2] for _ in range(3)]
            task, replies = ((EXAMPLE / name).read_text("utf-8") for name in ("task.txt", "replies.jsonl"))
            for port, host in enumerate(hosts, 8701):
                task, replies = (text.replace(f"localhost:{port}", host) for text in (task, replies))
            (tmp_path / "replies.jsonl").write_text(replies, "utf-8")
            (workspace := tmp_path / "workspace").mkdir()
            options = ["--workspace", workspace, "--network", "none", *(f"--allow-host={h}" for h in hosts)]
            run = milepost("run", task, "--model", f"recorded/{tmp_path}/replies.jsonl", "--json", *options)
        finally:
            server.terminate()

    stopped = run.events[-1]
    assert (stopped["status"], stopped["verdict"]) == ("done", "verified")
    finished = [event for event in run.events if event["type"] == "tool_finished"]
    assert {event["outcome"] for event in finished} == {"ok"}
    seen = "\n".join(event["output"] for event in finished if event.get("untrusted"))
    for fact in (
        "| Business | $29 |",
        "每坐席每月 16 美元",
        "need JavaScript",
        "$22 an agent a month, billed yearly",
    ):
        assert fact in seen
    assert sorted(stopped["sources"]) == sorted(
        [f"http://{hosts[0]}/pricing/", *(f"http://{host}/" for host in hosts)]
    )
    report = (workspace / "comparison.md").read_text("utf-8")
    assert all(source in report for source in stopped["sources"])
    assert all(cost in report for cost in ("$2,880", "$3,168", "$4,176"))
