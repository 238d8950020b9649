"""What is asked before a conversation: trust in the folder, and a key."""

from __future__ import annotations

import os
import shutil
import textwrap
from pathlib import Path

from prompt_toolkit import PromptSession

from milepost.config import Settings, keys, paths
from milepost.disk import private_folder, shown
from milepost.errors import UsageError
from milepost.messages import coded, in_terminal, language_of_locale
from milepost.models.presets import PRESETS
from milepost.runs.typed_history import note_of


async def is_trusted(folder: Path) -> bool:
    if not any(note_of(place).exists() for place in (folder, *folder.parents)):
        what = _in_words(coded("talk.trust.why"))
        print(shown(folder), textwrap.fill(what, shutil.get_terminal_size().columns - 1), sep="\n")
        if (await _ask(coded("talk.trust"))).lower() not in ("y", "yes", "是", "好"):
            return False
    private_folder(paths.home())
    private_folder(note_of(folder).parent)
    note_of(folder).touch(mode=0o600)
    return True


async def offer_key(settings: Settings) -> None:
    """`settings` name no model when none has been chosen."""
    model = settings.models.get(settings.model.name, settings.model)
    hosted = {
        name: preset for name, preset in PRESETS.items() if preset.default_model and preset.key_variables
    }
    if model.name:
        preset = PRESETS.get(model.name.partition("/")[0])
        if not preset or preset.self_hosted or model.base_url or os.environ.get(preset.url_variable):
            return
        variables = [model.api_key_env] if model.api_key_env else preset.key_variables
        if not variables or any(map(keys.read, variables)):
            return
        variable = variables[0]
    elif any(keys.read(variable) for preset in hosted.values() for variable in preset.key_variables):
        return
    else:
        choices = {str(number): name for number, name in enumerate(hosted, 1)}
        print(_in_words(coded("talk.key.whose")))
        print("\n".join(f"{number:>3}. {name}" for number, name in choices.items()))
        while True:
            choice = (await _ask(coded("talk.key.choose"))).lower()
            if not choice:
                return
            if preset := hosted.get(choices.get(choice, choice)):
                variable = preset.key_variables[0]
                break
    while key := await _ask(coded("talk.key.paste", variable=variable), hidden=True):
        try:
            keys.save(variable, key)
        except UsageError as error:
            print(_in_words(error))
        else:
            return print(_in_words(coded("talk.key.saved")))


def _in_words(message: Exception | str) -> str:
    return in_terminal(message, language_of_locale())


async def _ask(question: str, *, hidden: bool = False) -> str:
    return (await PromptSession[str]().prompt_async(_in_words(question), is_password=hidden)).strip()
