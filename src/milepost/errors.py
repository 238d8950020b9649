"""Errors meant for people: each is one line with the cause and the fix."""

from milepost.messages import Values, coded, message_of


class MilepostError(Exception):
    """Something went wrong that the user can mend. Shown without a traceback.

    Give it `coded(code, **values)`, or plain text, which has no code and is not translated.
    """

    exit_code = 1

    @property
    def code(self) -> str:
        return message_of(self).code

    @property
    def values(self) -> Values:
        return message_of(self).values


class UsageError(MilepostError):
    """Wrong input, options or configuration."""

    exit_code = 2


class MissingExtra(UsageError):
    """`who_needs` starts the sentence, as in "Notices need"."""

    def __init__(self, who_needs: str, extra: str) -> None:
        from milepost.installation import install_command

        super().__init__(
            coded("extra.missing", who_needs=who_needs, extra=extra, command=install_command(extra))
        )
