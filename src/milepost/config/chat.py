"""Settings of chat channels and notices."""

from milepost.config.section import Section


class ChatSettings(Section):
    pass
