"""How providers word things and what their models can do, as data. Each pattern stands beside its source.

A source is a provider's page, an official SDK, or a public report as OWNER/REPOSITORY and its number.
"""

import re
from functools import cached_property

from milepost.config.model import Price

_PI = "badlogic/pi-mono, packages/ai/src/utils/overflow.ts"


class Quirk:
    """Patterns on lower-case text, each with its source."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(self.sources))

    def fits(self, text: str) -> bool:
        return bool(self._pattern.search(text.lower()))


# Errors, matched against the whole error as JSON.
OVERFLOW = Quirk(
    {
        r"context[_ ]length[_ ]exceeded|maximum context length": f"OpenAI, DeepSeek, OpenRouter: {_PI}",
        r"exceeds? (the )?(available |model's )?context (window|size|limit|length)": f"OpenAI, llama.cpp: {_PI}",
        r"exceed_context_size": "llama.cpp: seen on its server",
        r"longer than the context length": "Ollama: its source, llm/llama_server.go",
        r"prompt is too long|input is too long for requested model": f"Anthropic, Bedrock: {_PI}",
        r"input token count.*exceeds": f"Gemini: {_PI}",
        r"maximum prompt length is": f"xAI: {_PI}",
        r"reduce the length of the messages": f"Groq: {_PI}",
        r"greater than the context length": f"LM Studio: {_PI}",
        r"prompt token count of \d+ exceeds": f"GitHub Copilot: {_PI}",
        r"context window exceeds limit": f"MiniMax: {_PI}",
        r"exceeded model token limit": f"Kimi: {_PI}",
        r"context length is only|maximum model length": "vLLM: its source, where it validates a prompt",
        r"range of input length should be": "DashScope: second-hand",
        r"\"code\": \"?1261\b": "GLM: second-hand",
    }
)
STATED_WINDOW = (
    r"(?:n_ctx\\*\": ?|n_ctx: |maximum (?:context|prompt) length is |maximum model length of |tokens > "
    r"|context length is only |context length of only |should be \[1, ?|model token limit:? "
    r"|exceeds the limit of |tokens allowed \(?|context limit: [\d +]+> )(\d[\d,]*)"
)
"""Where those errors give the real window."""
PER_MINUTE_LIMIT = Quirk(
    {
        r"error-code#token-limit|throttling\.allocationquota|allocated quota exceeded": (
            "DashScope, which calls it insufficient_quota: can1357/oh-my-pi 8476"
        )
    }
)
WAIT_IN_BODY = r"(?:retrydelay\\*\": ?\\*\"|(?:retry|try again) in )(\d{1,9}(?:\.\d+)?) ?(ms|s)"
"""Gemini's `retryDelay` and its sentence: RooCodeInc/Roo-Code 3883, dyad-sh/dyad 1469."""
NEEDS_RESPONSES = Quirk(
    {r"use /v1/responses|only supported in v1/responses": "OpenAI from GPT-5.4 on: BerriAI/litellm 34569"}
)

SAFETY_STOP = Quirk(
    {
        r'"code": "(misalignment_policy_violation|bio_policy|cyber_policy)"': "openai 3.76, ResponseError and its guide"
    }
)
SPEND_LIMIT = Quirk(
    {
        r"enforced_spend_limit_reached|specified (workspace )?api usage limits": (
            "platform.claude.com/docs/en/api/rate-limits"
        )
    }
)
NO_ENCRYPTED_REASONING = Quirk(
    {r"encrypted content is not supported": "gpt-4.1 and gpt-4o: pydantic/pydantic-ai 2865"}
)

# Endings of a reply.
WHOLE_REPLY = (
    r"stop|tool_calls?|function_call|end_turn|stop_sequence|tool_use|eos|eos_token|end|completed?|normal"
)
"""The finish reasons of openai 3.76, and compatible servers' words for them. Any other is a failure, such as
Gemini's `function_call_filter: MALFORMED_FUNCTION_CALL` or GLM's `network_error`."""
FAILED_STOP = Quirk(
    {r"fail|error|invalid|malformed|abort|timeout": "schema_enforcement_failed: anthropic 2.25, StopReason"}
)

# Models, matched against the name, whoever serves it.
SEES_IMAGES = Quirk(
    {
        r"gpt-4o|gpt-4\.1|gpt-[5-9]|^o[34](?!-mini)|claude|gemini": "the vendors' chat models",
        r"[-.\d]vl\b|vision|llava|glm-[\d.]+v\b": "the name says so",
        r"deepseek-(v4[\d.]*-)?flash": "api-docs.deepseek.com/guides/vision",
        r"kimi-k(2\.[5-9]|[3-9])": "the model cards under huggingface.co/moonshotai",
        r"qwen3\.[5-9]-(plus|flash)|qwen3\.[89]-max": "litellm 1.115, its list of DashScope's models",
    }
)
LIMITS_THINKING_APART = Quirk(
    {
        r"^qwen3\.([5-9]-(plus|flash)|[7-9]-max)": "Alibaba Cloud Model Studio's API reference, max_completion_tokens"
    }
)
"""Their `max_tokens` leaves thinking out, which could then pass a cap. `max_completion_tokens` counts it."""
NOTES_AS_THINKING = Quirk(
    {
        r"claude-((sonnet|opus)-5[-.][5-9]|fable-5|mythos-5[-.][12])": (
            "platform.claude.com/docs/en/build-with-claude/thinking/progress-updates/reference"
        )
    }
)
"""Their words between calls come as thinking, which is left empty unless it is asked for."""
OPENAI_MODELS = r"^(gpt-(?!oss)|o\d)"
VENDOR_MODELS = (
    r"^(gpt-(?!oss)|o\d|claude-|gemini-|deepseek-(chat|reasoner|flash|v\d)|glm-|kimi-|grok-"
    r"|qwen[\d.]*(-\w+)?-(max|plus|turbo|flash))"
)
# For a model that genai-prices lacks. Each is about the dearest that its release 0.4.0 lists for such models.
CAUTIOUS_PRICES = (
    (r"claude", Price(input=15, output=75, cached=1.5, cache_write=18.75)),
    (r"(^|/)(gpt-|o\d).*-pro", Price(input=30, output=180)),
    (r"qwen|qwq|glm|deepseek|kimi", Price(input=4, output=20, cached=2)),
    (r"", Price(input=15, output=75, cached=7.5)),
)
