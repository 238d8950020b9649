"""Long-term memory and skills."""

from milepost.memory.archive import after_run
from milepost.memory.entries import Entry
from milepost.memory.notes import Found, Memory
from milepost.memory.skills import Skill, Skills
from milepost.memory.standing import standing_context

__all__ = ["Entry", "Found", "Memory", "Skill", "Skills", "after_run", "standing_context"]
