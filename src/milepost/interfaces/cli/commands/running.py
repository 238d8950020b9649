"""The commands that start, continue and stop a run."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from milepost.disk import with_home
from milepost.errors import UsageError
from milepost.interfaces.cli.options import (
    config_option,
    conversation_options,
    file_option,
    json_option,
    open_runs,
    result_options,
    settings_options,
    task_options,
)
from milepost.interfaces.cli.piped import claim_input
from milepost.interfaces.cli.telling import tell
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.config import Settings

_DEMO = Path(__file__).parents[3] / "demo"
_GOAL = "Analyse this data and write a report with charts"


@click.command(name="run")
@click.argument("task")
@task_options
@result_options
def run_command(task: str, **options: Any) -> None:
    """Plan a task, do it in a sandbox and check it. A TASK of - is read from standard input."""
    # What imports make lives as long as the process, so searching it for garbage only costs time.
    gc.disable()
    from milepost.interfaces.cli.foreground import start

    gc.freeze()
    gc.enable()
    if task == "-":
        claim_input(click.get_current_context())
    start(sys.stdin.read() if task == "-" else task, options)


@click.command(name="verify")
@click.argument("results", metavar="RESULT...", nargs=-1, required=True)
@click.option("--goal", required=True, metavar="TEXT", help="What the work was meant to do.")
@task_options
@result_options
def verify_command(
    results: tuple[str, ...], goal: str, config: str | None, as_json: bool, **options: Any
) -> None:
    """Check work that a person or another agent made. Hand in what it was made from with --file."""
    from milepost.config.load import overrides
    from milepost.interfaces.cli.foreground import drive

    runs = open_runs(config)
    inputs = {name: options.pop(name) for name in ("files", "workspace", "checks")}
    run = runs.verify(goal, results, **inputs, changes=overrides(**options), project=Path.cwd())
    drive(runs, run, as_json=as_json)


@click.command(name="demo")
@click.option("--workspace", metavar="DIR", help="A new or empty folder for the results.")
@json_option
def demo_command(workspace: str | None, as_json: bool) -> None:
    """Watch a recorded data analysis run in the real sandbox. Needs no model or key."""
    from tempfile import TemporaryDirectory
    from zipfile import ZipFile

    from milepost.config.load import load_settings
    from milepost.interfaces.cli.foreground import start

    tell(coded("cli.demo"), err=True)
    # A recording cannot look first: it would overwrite a report.md, and old results would pass its checks.
    if workspace and (folder := with_home(workspace)).is_dir() and any(folder.iterdir()):
        raise UsageError(coded("cli.demo_folder", folder=folder))
    with TemporaryDirectory() as scratch:
        data, config = Path(scratch, "iris.zip"), Path(scratch, "config.toml")
        with ZipFile(data, "w", strict_timestamps=False) as archive:
            for name in ("iris.csv", "about.txt"):
                archive.write(_DEMO / name, name)
        # The replies fit the default settings only. Which sandbox works here is the user's to say.
        config.touch()
        options = {
            "config": str(config),
            "sandbox": load_settings().sandbox.backend,
            "model": f"recorded/{_DEMO / 'replies.jsonl'}",
            "network": "none",
            "approve": "never",
            "learn": False,
            "files": (data,),
            "workspace": workspace,
            "checks": (),
            "as_json": as_json,
        }
        start(_GOAL, options)


@click.command(name="talk")
@click.option("-c", "--continue", "go_on", is_flag=True, help="Open this folder's last conversation.")
@conversation_options
def talk_command(
    go_on: bool,
    config: str | None,
    workspace: str | None,
    files: tuple[str, ...],
    checks: tuple[str, ...],
    **options: Any,
) -> None:
    """Hold a conversation on the present folder. In a terminal, `milepost` alone does the same."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError(coded("cli.no_terminal"))
    gc.disable()
    import asyncio

    from milepost.interfaces.terminal.talk import talk
    from milepost.runs.conversation import Conversation

    gc.freeze()
    gc.enable()
    runs = open_runs(config, here=True)
    folder = runs.claim_folder(workspace or Path.cwd())
    conversation = Conversation(
        runs, folder, _for_a_conversation(runs.settings(), options), checks, list(files)
    )
    if go_on and (last := next(runs.in_place(folder), None)):
        conversation.open(last.summary.id)
        conversation.change(check=checks, **options)
    sys.exit(asyncio.run(talk(conversation)))


def _for_a_conversation(settings: "Settings", options: dict[str, Any]) -> dict[str, Any]:
    """A person is at hand and waits, so work starts at once and forgets late, unless the config says otherwise."""
    from milepost.config.load import merge, overrides

    plan = {} if "on_request" in settings.plan.model_fields_set else {"on_request": True}
    context = {} if "budget" in settings.context.model_fields_set else {"budget": "window"}
    return merge({"plan": plan, "context": context}, overrides(**options))


@click.command(name="resume")
@click.argument("run")
@click.option("--message", metavar="TEXT", help="Guidance, or a follow-up to a finished run.")
@click.option("--fix", type=click.IntRange(1), metavar="N", help="Take up that doubt of the last receipt.")
@click.option(
    "--check", multiple=True, metavar="COMMAND", help="Must pass, in place of the run's own checks."
)
@click.option("--answer", metavar="TEXT", help="The answer to the run's question.")
@click.option("--approve-pending", is_flag=True, help="Say yes to all that the run waits for.")
@click.option("--deny-pending", is_flag=True, help="Say no to all that the run waits for.")
@file_option
@settings_options
@json_option
@result_options
def resume_command(
    run: str,
    message: str | None,
    fix: int | None,
    answer: str | None,
    approve_pending: bool,
    deny_pending: bool,
    files: tuple[str, ...],
    config: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Continue a run with its own settings, changed by any options given here."""
    from milepost.config.load import overrides
    from milepost.interfaces.cli.foreground import drive

    if approve_pending and deny_pending:
        raise click.UsageError(coded("cli.approve_or_deny"))
    runs = open_runs(config)
    run, changes = runs.resolve(run), overrides(**options)
    if fix:
        message = "\n\n".join(filter(None, (runs.remedy(run, fix), message))) or None
    approved = approve_pending if approve_pending or deny_pending else None
    is_free = runs.resume(run, changes, message=message, answer=answer, approved=approved, files=files)
    if is_free or (message, answer, approved, files) == (None, None, None, ()):
        drive(runs, run, as_json=as_json, changes=changes)
    tell(coded("cli.running_elsewhere", run=run), err=True)


@click.command(name="fork")
@click.argument("run")
@click.option(
    "--at", type=int, required=True, metavar="SEQ", help="The last event to keep; see `milepost show`."
)
@click.option("--message", metavar="TEXT", help="What to tell the fork.")
@click.option("--workspace", metavar="DIR", help="A new or empty folder for the fork's files.")
@file_option
@settings_options
@json_option
@result_options
def fork_command(
    run: str,
    at: int,
    message: str | None,
    workspace: str | None,
    files: tuple[str, ...],
    config: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Start a new run from the conversation and the files as they were at one event."""
    from milepost.config.load import overrides
    from milepost.interfaces.cli.foreground import drive

    runs, changes = open_runs(config), overrides(**options)
    new = runs.fork(runs.resolve(run), at, changes, message=message, workspace=workspace, files=files)
    drive(runs, new, as_json=as_json, changes=changes)


@click.command(name="stop")
@click.argument("run")
@config_option
def stop_command(run: str, config: str | None) -> None:
    """Stop a run that another process drives. It can be resumed."""
    runs = open_runs(config)
    run = runs.resolve(run)
    tell(coded("cli.asked_to_stop" if runs.stop(run) else "cli.not_running", run=run))
