"""The little of llama.cpp's grammar notation, GBNF, that steering needs."""

import re


def literal(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda match: f"\\x{ord(match[0]):02x}", text) + '"'


def beginning_with(start: str) -> str:
    return rf"root ::= {literal(start)} [^\x00]*"
