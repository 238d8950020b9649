from typing import Any

import click

from milepost.interfaces.cli.options import settings_options


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 8420. 0 picks a free one.")
@click.option("--host", metavar="ADDRESS", help="Default: 127.0.0.1, this machine only.")
@settings_options
def command(port: int | None, host: str | None, config: str | None, **options: Any) -> None:
    """Serve the web app and the HTTP API."""
    from milepost import plugins
    from milepost.config.load import LiveSettings
    from milepost.config.options import overrides
    from milepost.interfaces.cli.background import chatting_if_possible
    from milepost.interfaces.web.server import serve
    from milepost.interfaces.web.site import Site

    server = {name: value for name, value in {"host": host, "port": port}.items() if value not in (None, "")}
    settings = LiveSettings(config, overrides(**options) | {"server": server})
    beside = [chatting_if_possible, *(each.beside for each in plugins.modules("background"))]
    serve(Site(settings, beside), click.echo)
