"""Which model suits this machine, and whether a model counts as small."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from milepost.messages import coded
from milepost.models.local.weights import find_gguf
from milepost.models.small import small_by_name

_SMALL_BELOW_BYTES = 4_000_000_000


@dataclass(frozen=True)
class Machine:
    cores: int
    memory_gb: float


@dataclass(frozen=True)
class Default:
    source: str
    download_gb: float
    needs: Machine
    checkpoint: str = ""
    """The same model, to be converted when its GGUF cannot be had."""

    def sources(self) -> list[str]:
        """What is here already comes first, so that a later run needs no network."""
        return sorted(filter(None, (self.source, self.checkpoint)), key=lambda source: not find_gguf(source))


# Best first. All answer without a long spell of reasoning, which a CPU cannot afford.
DEFAULTS = (
    Default(
        "unsloth/Qwen3-30B-A3B-Instruct-2507-GGUF/Qwen3-30B-A3B-Instruct-2507-Q4_K_M.gguf",
        18.6,
        Machine(8, 30),
    ),
    Default("unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf", 2.5, Machine(4, 7)),
    Default("ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf", 1.9, Machine(0, 0), "HuggingFaceTB/SmolLM3-3B"),
)


def this_machine(cgroup: Path = Path("/sys/fs/cgroup")) -> Machine:
    """What this process may use, which in a container is less than the host has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 0
    with suppress(OSError, ValueError):
        quota, period = (cgroup / "cpu.max").read_text().split()
        cores = min(cores, max(1, int(quota) // int(period)))
    with suppress(OSError, ValueError):
        memory = min(memory, int((cgroup / "memory.max").read_text()))
    return Machine(cores, memory / 2**30)


def defaults_for(machine: Machine) -> list[Default]:
    """The best model that fits, then those to fall back on."""
    return [
        default
        for default in DEFAULTS
        if machine.cores >= default.needs.cores and machine.memory_gb >= default.needs.memory_gb
    ]


def default_sources(machine: Machine) -> list[str]:
    return [source for default in defaults_for(machine) for source in default.sources()]


def smaller(source: str, other: str) -> bool:
    """Whether a fallback is another model, and not the same one in another form."""
    return not any({source, other} == {default.source, default.checkpoint} for default in DEFAULTS)


def is_small(source: str) -> bool:
    """Judged by the size in the name, else by the file. In doubt a model is small, which any can manage."""
    if (small := small_by_name(Path(source).as_posix())) is not None:
        return small
    file = find_gguf(source)
    return file is None or file.stat().st_size < _SMALL_BELOW_BYTES


def describe_default() -> str:
    machine = this_machine()
    default = defaults_for(machine)[0]
    source = default.sources()[0]
    to_download = coded("doctor.embedded.to_download", size=default.download_gb)
    state = coded("doctor.embedded.ready") if find_gguf(source) else to_download
    state = coded("doctor.embedded.small", state=state) if is_small(source) else state
    memory = f"{machine.memory_gb:.0f}"
    return coded("doctor.embedded.choice", source=source, cores=machine.cores, memory=memory, state=state)
