import re
import subprocess
import sys
from pathlib import Path

from benchmarks.overhead.model import CACHE_BLOCK, PrefixCache


def test_the_benchmark_still_drives_milepost_and_the_bare_loop():
    options = "--only milepost --only bare-loop --steps 10 --runs 1 --long-steps 80"
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.overhead", *options.split()],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0, done.stderr
    assert "|  | Milepost | bare-loop |" in done.stdout
    assert re.search(r"\| First request, KB \| [\d.]+ \|  \|  \| 6 \| yes \|", done.stdout), done.stdout
    assert re.search(r"Summaries: [1-9].* in the last request: yes", done.stdout), done.stdout
    assert "refused" not in done.stdout


def test_nothing_after_a_change_is_billed_as_cached():
    a, b, c = (letter * CACHE_BLOCK for letter in (b"a", b"b", b"c"))
    cache = PrefixCache()
    prompts = [a + b, a + b + c, a + c + c, c + b, a + b + c + b"tail"]
    assert [cache.read(prompt) / CACHE_BLOCK for prompt in prompts] == [0, 2, 1, 0, 3]
