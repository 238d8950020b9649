"""The criteria of SQL, and of the like languages of awk, jq and `DataFrame.query`, read token by token.

DuckDB's parser is in the sandbox only, and knows one dialect.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from milepost.features.recipes.criteria.criterion import Criterion, expression, names, piece

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)|'(?P<text>(?:''|[^'])*)'|"(?P<quoted>[^"]*)"|`(?P<name>[^`]*)`"""
    r"|(?:^|(?<=[~!&|({;]))\s*/(?P<regex>(?:\\.|[^/\n])+)/"
    r"|(?P<number>\d+(?:\.\d+)?)(?!\w)|(?P<word>[\w$]+)|(?P<mark>[=!<>~*]+|&&|\|\||\S)",
    re.S,
)
_BETWEEN_CONDITIONS = {"select", "from", "where", "and", "or", "on", "having", "case", "then", "else", "end"}
_BETWEEN_CONDITIONS |= {"by", "limit", "&", "&&", "|", ";", "{", "}"}
_WHOLE = {"=", "==", "!=", "<>", "in", "isin", "when"}
_LIKE = {"like": "%_", "ilike": "%_", "glob": "*?"}
_REGULAR = {"~", "!~", "~*", "!~*", "regexp", "rlike", "regexp_matches", "regexp_like", "regexp_extract"}
_REGULAR |= {"regexp_full_match", "similar", "match", "test"}
_PIECES = dict.fromkeys(["contains", "instr", "strpos", "index"], "{}")
_PIECES |= dict.fromkeys(["starts_with", "startswith", "prefix"], "^{}")
_PIECES |= dict.fromkeys(["ends_with", "endswith", "suffix"], "{}$")
_OPERATORS = {*_WHOLE, *_LIKE, *_REGULAR, *_PIECES}
_FOLDING = {"lower", "upper", "tolower", "toupper", "ilike", "~*", "!~*", "ascii_downcase", "nocase"}
Token = tuple[str, str]


def in_query(text: str, *, like_in_any_case: bool = False) -> Iterator[Criterion]:
    condition: list[Token] = []
    subject = frozenset[str]()
    for found in [*_TOKEN.finditer(text), None]:
        kind = str(found.lastgroup) if found else "mark"
        token = found[kind] if found else ";"
        key = token.casefold() if kind in ("word", "mark") else ""
        if key in _BETWEEN_CONDITIONS:
            own = names(word for each, word in condition if each in ("word", "quoted", "name"))
            # In CASE status WHEN 1 THEN … WHEN 2, the later values have no subject of their own.
            subject = subject if own == {"when"} else own
            yield from _in_condition(condition, subject, like_in_any_case)
            condition = []
        elif kind != "comment":
            condition.append((kind, key or token))


def _in_condition(tokens: list[Token], about: frozenset[str], like_in_any_case: bool) -> Iterator[Criterion]:
    keys = [token for kind, token in tokens if kind in ("word", "mark")]
    any_case, operator = not _FOLDING.isdisjoint(keys), ""
    for at, (kind, token) in enumerate(tokens):
        text = token.replace("''", "'") if kind == "text" else token
        if kind in ("word", "mark"):
            operator = token if token in _OPERATORS else "" if token[0] in "<>" else operator
        elif kind == "number":
            is_compared = operator in _WHOLE and tokens[at - 1][1] in (*_WHOLE, "(", "[", ",")
            yield Criterion(text, about if is_compared else frozenset(), is_a_number=True)
        elif kind == "name":
            continue
        elif kind == "regex" or operator in _REGULAR:
            yield from expression(text, about, any_case)
        elif operator in _LIKE:
            pattern = _from_wildcards(text, *_LIKE[operator])
            yield Criterion(text, about, pattern, any_case or (like_in_any_case and operator == "like"))
        elif operator == "contains" and "str" in keys:
            yield from expression(text, about, any_case or "false" in keys)
        elif operator in _PIECES:
            yield piece(text, about, any_case, _PIECES[operator])
        else:
            yield Criterion(text, about if operator else frozenset(), any_case=any_case)


def _from_wildcards(text: str, many: str, one: str = "") -> str:
    inner = "".join({many: ".*", one: "."}.get(each, re.escape(each)) for each in text.strip(many))
    return "^" * (not text.startswith(many)) + inner + "$" * (not text.endswith(many))
