from pathlib import Path

import click

from milepost.cli.options import config_option, open_engine

_SUFFIXES = {"html": ".html", "bundle": ".zip", "atif": ".json"}


@click.command()
@click.argument("run")
@click.option(
    "--format", "kind", type=click.Choice(list(_SUFFIXES)), help="Default: by the file's ending, else html."
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Default: milepost-RUN.EXT."
)
@config_option
def command(run: str, kind: str | None, output: Path | None, config: str | None) -> None:
    """Write a run as an HTML report, a bundle for `import` or an ATIF trajectory, with secrets removed."""
    import json

    from milepost.reports import atif, bundle, clean, page

    engine = open_engine(config)
    run = engine.store.resolve(run)
    kind = kind or next(
        (name for name, suffix in _SUFFIXES.items() if output and output.suffix == suffix), "html"
    )
    output = output or Path(f"milepost-{run}{_SUFFIXES[kind]}")
    output.parent.mkdir(parents=True, exist_ok=True)
    # Written beside the target first, so that a failure leaves an earlier export whole.
    draft = output.with_name(f".{output.name}.partial")
    try:
        if kind == "bundle":
            bundle.export_bundle(engine, run, draft)
        else:
            log = list(clean.clean_events(engine.store, run))
            text = (
                page.html_report(log, engine.blobs)
                if kind == "html"
                else json.dumps(atif.trajectory(log), indent=1)
            )
            draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
    click.echo(output)
