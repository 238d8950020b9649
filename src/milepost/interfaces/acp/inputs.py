"""What an editor sends: a prompt's blocks, and its MCP servers."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from milepost.config import paths
from milepost.disk import private_folder, write_whole
from milepost.errors import UsageError
from milepost.media_types import suffix_for
from milepost.messages import coded

_LONGEST_QUOTE = 20_000


def read_prompt(blocks: Sequence[Any], folder: Path, staging: Path) -> tuple[str, list[Path]]:
    """The message, and the files to hand in. A file in the folder is only named."""
    parts, files = [], list[Path]()

    def stage(name: str, data: bytes) -> None:
        (place := staging / str(len(files))).mkdir()
        files.append(place / (Path(name).name.strip(".") or "attachment"))
        files[-1].write_bytes(data)

    for block in blocks:
        if block.type == "text":
            parts.append(block.text)
        elif block.type == "resource_link":
            address = urlsplit(block.uri)
            path = Path(unquote(address.path))
            if address.scheme == "file" and not path.resolve().is_relative_to(folder):
                files.append(path)
            else:
                parts.append(f" {_name(block.uri, folder)} ")
        elif block.type == "resource" and hasattr(block.resource, "text"):
            name, text = _name(block.resource.uri, folder), block.resource.text
            if len(text) <= _LONGEST_QUOTE:
                parts.append(f'\n<context from="{name}">\n{text}\n</context>\n')
            elif name.startswith("@"):
                parts.append(f" {name} ")
            else:
                stage(unquote(urlsplit(block.resource.uri).path), text.encode(errors="replace"))
        elif block.type == "resource":
            stage(unquote(urlsplit(block.resource.uri).path), _decoded(block.resource.blob))
        else:
            stage(f"pasted{suffix_for(block.mime_type)}", _decoded(block.data))
    return "".join(parts).strip(), files


def mcp_file(session: str, servers: Sequence[Any]) -> str:
    """They may come with keys, so the file is the user's alone."""
    entries = {}
    for server in servers:
        if hasattr(server, "command"):
            variables = {each.name: each.value for each in server.env}
            entries[server.name] = {"command": server.command, "args": server.args, "env": variables}
        elif hasattr(server, "url"):
            headers = {each.name: each.value for each in server.headers}
            entries[server.name] = {"type": server.type, "url": server.url, "headers": headers}
    private_folder(folder := paths.home() / "acp")
    write_whole(file := folder / f"{session}.json", json.dumps({"mcpServers": entries}).encode(), mode=0o600)
    return str(file)


def _name(uri: str, folder: Path) -> str:
    address = urlsplit(uri)
    path = Path(unquote(address.path))
    if address.scheme != "file" or not path.resolve().is_relative_to(folder):
        return uri
    return f"@{path.resolve().relative_to(folder)}{address.fragment and f'#{address.fragment}'}"


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise UsageError(coded("editor.bad_attachment")) from None
