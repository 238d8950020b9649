"""Writing a checkpoint's tokenizer and chat template into a GGUF."""

import json
import re
from pathlib import Path

import gguf

from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded
from milepost.models.local.checkpoint import read_json


def write_vocabulary(out: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    options = read_json(folder / "tokenizer_config.json")
    model, added = tokenizer["model"], tokenizer.get("added_tokens", [])
    if model["type"] != "BPE":
        raise UsageError(coded("local.other_tokenizer", folder=folder, type=model["type"]))
    sentencepiece = bool(model.get("byte_fallback"))

    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, number in model["vocab"].items():
        is_byte = sentencepiece and re.fullmatch(r"<0x[0-9A-F]{2}>", text)
        tokens[number], kinds[number] = text, gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL
    for token in added:
        tokens[token["id"]] = token["content"]
        kinds[token["id"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    out.add_token_list(tokens)
    out.add_token_types(kinds)

    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"]]
    if sentencepiece:
        # llama.cpp merges the best-scoring piece first, so an earlier merge must score higher.
        ranks = {merge.replace(" ", ""): rank for rank, merge in reversed(list(enumerate(merges)))}
        out.add_tokenizer_model("llama")
        out.add_token_scores([-float(ranks.get(token, len(merges))) for token in tokens])
    else:
        out.add_tokenizer_model("gpt2")
        out.add_tokenizer_pre(_splitting_rule(tokenizer, folder))
        out.add_token_merges(merges)

    for key, write in (("bos_token", out.add_bos_token_id), ("eos_token", out.add_eos_token_id)):
        if named := options.get(key):
            write(tokens.index(named if isinstance(named, str) else named["content"]))
        elif isinstance(number := config.get(f"{key}_id"), int):
            write(number)
    adds_bos = "SpecialToken" in json.dumps(tokenizer.get("post_processor"))
    out.add_add_bos_token(bool(options.get("add_bos_token", adds_bos)))
    out.add_chat_template(_chat_template(folder, options))


def _splitting_rule(tokenizer: Json, folder: Path) -> str:
    """llama.cpp's name for the way that text is split before merging."""
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    kinds = [step.get("type") for step in steps]
    if kinds == ["ByteLevel"]:
        return "gpt-2"
    if kinds == ["Digits", "ByteLevel"]:
        return "smollm"
    if kinds == ["Split", "ByteLevel"] and r"\p{N}{1,3}" in steps[0]["pattern"].get("Regex", ""):
        return "llama-bpe"
    raise UsageError(coded("local.unknown_splitting", folder=folder))


def _chat_template(folder: Path, options: Json) -> str:
    if (file := folder / "chat_template.jinja").exists():
        return file.read_text(encoding="utf-8")
    template = options.get("chat_template")
    if isinstance(template, list):
        template = next((entry["template"] for entry in template if entry["name"] == "default"), None)
    if not isinstance(template, str):
        raise UsageError(coded("local.no_template", folder=folder))
    return template
