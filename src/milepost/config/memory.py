"""Settings of long-term memory and skills."""

from milepost.config.section import Section


class MemorySettings(Section):
    learn: bool = True
