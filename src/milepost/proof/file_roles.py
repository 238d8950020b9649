"""What part a file plays, going by its path."""

from __future__ import annotations

import posixpath
import re
from pathlib import PurePosixPath


def spaced(names: str) -> frozenset[str]:
    return frozenset(names.split())


REPORTS = spaced(".md .markdown .html .htm .docx .pptx .pdf .xlsx")
DATA = spaced(
    ".csv .tsv .json .jsonl .ndjson .xlsx .xlsm .xls .ods .parquet .db .sqlite .sqlite3 .txt .xml .dat .log"
    " .out .golden .snap .expected"
)
PICTURES = spaced(".png .jpg .jpeg .svg .gif")
TABLES = spaced(".csv .tsv .json .parquet .xlsx .xlsm .xls .ods")
SOURCES = spaced(
    ".py .js .mjs .cjs .ts .tsx .jsx .vue .go .rs .java .kt .scala .c .h .cc .cpp .hpp .cs .rb .php .pl .swift"
    " .sh .bash .sql .r .jl .lua .css .awk"
)
_TEST = (
    r"(?:^|/)(?:tests?|spec|__tests__|testdata|__snapshots__)/"
    r"|(?:^|/)(?:tests?(?:[_-][^/]*)?|[^/]*[_.-](?:tests?|spec)|(?-i:[^/]*[a-z]Tests?))\.(?!csv|xlsx|json|txt|md)\w+$"
)
_TEST_SETTINGS = (
    r"conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|setup\.cfg|pyproject\.toml|(?:site|user)customize\.py"
    r"|.*\.pth|package\.json|(?:jest|vitest|karma|playwright|eslint)\.(?:config|setup)\..*|\.(?:mocharc|eslintrc).*"
    r"|(?:gnu)?makefile|justfile|\.?ruff\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc|\.coveragerc|tsconfig\.json"
    r"|\.rspec|phpunit\.xml.*|\.npmrc"
)
_BY_PRODUCT = (
    r"(?:^|/)(?:\.git|downloads|vendor|site-packages|htmlcov|[^/]*\.egg-info)/|^notebook[^/]*\.ipynb$"
)
_SETTINGS = r"requirements|cmakelists|config|settings|package|manifest|schema|lock"


def suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def name(path: str) -> str:
    return path.rpartition("/")[2]


def is_source(path: str) -> bool:
    return suffix(path) in SOURCES


def is_table(path: str) -> bool:
    return suffix(path) in TABLES


def is_test(path: str) -> bool:
    return bool(re.search(_TEST, path, re.I))


def is_test_setting(path: str) -> bool:
    return bool(re.fullmatch(_TEST_SETTINGS, name(path), re.I))


def is_data(path: str) -> bool:
    return suffix(path) in DATA and not re.search(_SETTINGS, name(path), re.I)


def is_expectation(path: str) -> bool:
    """What a check compares a result with."""
    return bool(re.search(r"expect|golden|baseline|fixture|reference|\.snap$|期望|预期|标准答案", path, re.I))


def is_by_product(path: str) -> bool:
    return bool(re.search(_BY_PRODUCT, path))


def is_glance(path: str) -> bool:
    """A plot that a cell showed the model. It is a result only if the answer or a report points to it."""
    return bool(re.search(r"(?:^|/)figures/figure-\d+\.\w+$", path))


def is_project_page(path: str) -> bool:
    return bool(re.match(r"readme|changelog|changes|contributing|license|usage", name(path), re.I))


def runs_tests(command: str) -> bool:
    return bool(
        re.search(
            r"pytest|unittest|jest|vitest|mocha|--test\b|\b(?:npm|go|cargo|make) test|\btest_\w+\.", command
        )
    )


def named_in(command: str, path: str) -> bool:
    """By its name or, for Python, as a module."""
    stem = re.escape(PurePosixPath(path).stem)
    module = rf"|(?:-m|import|from) +(?:\w+\.)*{stem}\b" if suffix(path) == ".py" else ""
    return bool(re.search(rf"(?<![\w.-]){re.escape(name(path))}(?![\w-]){module}", command, re.A))
