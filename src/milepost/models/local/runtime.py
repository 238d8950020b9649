"""A GGUF loaded in llama.cpp. Everything here blocks, and runs on one worker thread."""

import codecs
import ctypes
import json
import random
import weakref
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import Any

import jinja2
import llama_cpp
from llama_cpp.llama_chat_format import Jinja2ChatFormatter
from llama_cpp.llama_grammar import LlamaGrammar

from milepost.events import Delta, Message, Usage
from milepost.models.base import ModelError, OnDelta, Reply, Request, Steering
from milepost.models.local.choice import this_machine

# A prompt is read in pieces of this many tokens, so that a cancelled call stops soon.
_PIECE = 128


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator, unused-ignore]
def _drop_log(level: int, text: bytes, data: object) -> None:
    """llama.cpp's own log would garble the terminal view."""


def silence() -> None:
    llama_cpp.llama_log_set(_drop_log, ctypes.c_void_p(0))
    # To be quiet, the library points the whole process's stdout at /dev/null while it loads,
    # which would swallow the events that other threads print meanwhile.
    for module in (llama_cpp.llama, llama_cpp._internals):
        vars(module)["suppress_stdout_stderr"] = lambda disable: nullcontext()


@dataclass(frozen=True)
class Job:
    request: Request
    temperature: float
    on_delta: OnDelta
    cancelled: Event


class Runtime:
    def __init__(self, file: Path, window: int, **options: Any) -> None:
        silence()
        cores = this_machine().cores
        try:
            self._llama: Any = llama_cpp.Llama(
                str(file),
                n_ctx=window,
                n_gpu_layers=-1,
                # Writing is bound by memory, and slows down on hyperthreads.
                n_threads=max(min(cores, 4), cores // 2),
                n_threads_batch=cores,
                # On a CPU it slows writing, and more so the longer the prompt.
                flash_attn=llama_cpp.llama_supports_gpu_offload(),
                verbose=False,
                **options,
            )
        except (ValueError, RuntimeError, jinja2.TemplateError) as error:
            raise ModelError(
                "request",
                f"llama.cpp cannot load {file}: it is damaged, too large for the memory, or of a newer kind. "
                "Download it again, lower --context-window, or upgrade llama-cpp-python.",
            ) from error
        # Freeing logs through our callback, so it must not be left until the interpreter is torn down.
        weakref.finalize(self, self._llama.close)
        metadata = self._llama.metadata
        if not (template := metadata.get("tokenizer.chat_template")):
            raise ModelError("request", f"{file} has no chat template: use the model's instruct version.")
        trained = metadata.get(f"{metadata['general.architecture']}.context_length", window)
        self._window = min(window, int(trained))
        self._vocabulary = llama_cpp.llama_model_get_vocab(self._llama.model)
        eos, bos = (
            self._llama.detokenize([token], special=True).decode() if token >= 0 else ""
            for token in (self._llama.token_eos(), self._llama.token_bos())
        )
        self._format: Callable[..., Any] = Jinja2ChatFormatter(template, eos_token=eos, bos_token=bos)

    def complete(self, job: Job) -> Reply:
        steering = job.request.steering or Steering()
        prompt = self._prompt(job.request, steering.start)
        room = self._window - len(prompt)
        if room < min(job.request.max_output, 64):
            raise ModelError(
                "overflow",
                f"The prompt has {len(prompt)} tokens and the model's window is {self._window}: "
                "shorten the task, or use a larger model.",
                window=self._window,
            )
        cached = self._read(prompt, job)
        text, written, finished = steering.start, 0, False
        if text:
            job.on_delta(Delta(kind="text", text=text))
        for piece in self._write(prompt, job):
            written += 1
            if piece:
                text += piece
                job.on_delta(Delta(kind="text", text=piece))
            stops = [at for stop in steering.stop if (at := text.find(stop, len(steering.start))) >= 0]
            text, finished = text[: min(stops, default=None)], piece is None or bool(stops)
            if finished or written >= min(job.request.max_output, room):
                break
        usage = Usage(input_tokens=len(prompt), output_tokens=written, cached_tokens=cached, steps=1)
        return Reply(Message(role="assistant", text=text), usage, "end" if finished else "length")

    def _prompt(self, request: Request, start: str) -> list[int]:
        turns = [{"role": "system", "content": self._inert(request.system)}] if request.system else []
        turns += [
            {"role": message.role, "content": self._inert(message.text)} for message in request.messages
        ]
        try:
            text = self._format(messages=turns, enable_thinking=False).prompt
        except (ValueError, jinja2.TemplateError) as error:
            raise ModelError(
                "request", f"The model's chat template refused the prompt ({error}): use another model."
            ) from error
        tokens: list[int] = self._llama.tokenize((text + start).encode(), add_bos=True, special=True)
        # Some templates write the opening token that the tokenizer adds too.
        return tokens[1:] if tokens[:2] == [self._llama.token_bos()] * 2 else tokens

    def _inert(self, text: str) -> str:
        """Text that spells a control token, such as the end of a turn, must not become one."""
        data = text.encode(errors="replace")
        plain, special = (self._llama.tokenize(data, add_bos=False, special=flag) for flag in (False, True))
        text = data.decode()
        for token in set(special) - set(plain):
            if not self._llama.detokenize([token]):
                spelling = self._llama.detokenize([token], special=True).decode()
                text = text.replace(spelling, f"{spelling[:1]}\u200b{spelling[1:]}")
        return text

    def _read(self, prompt: list[int], job: Job) -> int:
        """Reads all but the prompt's last piece, and returns how much the cache already held."""
        held = self._llama.input_ids[: self._llama.n_tokens].tolist()
        cached = int(llama_cpp.Llama.longest_token_prefix(held, prompt[:-1]))
        for end in range(cached + _PIECE, len(prompt), _PIECE):
            if job.cancelled.is_set():
                break
            next(self._llama.generate(prompt[:end], temp=0))
            job.on_delta(Delta(kind="status", text=f"Reading the prompt: {end} of {len(prompt)} tokens"))
        return cached

    def _write(self, prompt: list[int], job: Job) -> Iterator[str | None]:
        """Each token's text, and None for the one that ends the reply."""
        schema = job.request.response_schema
        grammar = LlamaGrammar.from_json_schema(json.dumps(schema), verbose=False) if schema else None
        if (steering := job.request.steering) and steering.grammar:
            grammar = LlamaGrammar.from_string(steering.grammar, verbose=False)
        # A character can be spread over several tokens.
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._llama.set_seed(random.getrandbits(31))
        tokens = self._llama.generate(prompt, temp=job.temperature, grammar=grammar)
        while not job.cancelled.is_set():
            token = next(tokens)
            if llama_cpp.llama_vocab_is_eog(self._vocabulary, token):
                yield None
                return
            yield decoder.decode(self._llama.detokenize([token], prev_tokens=prompt[-1:]))


@lru_cache(maxsize=2)
def load(file: Path, window: int) -> Runtime:
    return Runtime(file, window)
