"""Settings of the engine: planning, proof, limits, context, roles and profiles."""

import json
from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from milepost.config.section import Section

_LONGEST = 100_000


def schema_text(given: Any) -> str:
    """A schema is kept as text, so that a new one replaces the last instead of being merged with it."""
    try:
        schema = json.loads(given) if isinstance(given, str) else given
        text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    if not isinstance(schema, dict) or len(text) > _LONGEST:
        raise ValueError(f"give a JSON Schema object of at most {_LONGEST:,} characters")
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        _check_references(schema, schema)
    except SchemaError as error:
        raise ValueError(f"it is not a JSON Schema: {error.message[:200]}") from None
    except (RecursionError, TypeError, AttributeError):
        raise ValueError("it is not a JSON Schema, or is nested too deeply") from None
    return text


def _check_references(part: Any, whole: dict[str, Any]) -> None:
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if isinstance(part, dict) and isinstance(reference := part.get("$ref"), str):
        try:
            Registry().resolver_with_root(DRAFT202012.create_resource(whole)).lookup(reference)
        except Unresolvable:
            raise ValueError(f"the $ref {reference[:100]!r} leads to nothing inside it") from None
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        _check_references(inner, whole)


class PlanSettings(Section):
    enabled: bool = True
    on_request: bool = False
    """The actor starts at once, and asks for a plan if the work has several stages."""
    review: bool = False
    """Show the plan to a person before work starts."""
    max_depth: PositiveInt = 3
    max_width: PositiveInt = 8
    max_revisions: NonNegativeInt = 4
    planner_steps: PositiveInt = 12
    milestone_steps: PositiveInt = 60
    check_attempts: PositiveInt = 3
    check_timeout: PositiveFloat = 300


class ProofSettings(Section):
    audit: Literal["auto", "always", "never"] = "auto"
    checks: tuple[str, ...] = ()
    """The user's checks for a run that is given none. A change to this replaces a run's own."""
    may_change: tuple[str, ...] = ()
    """Globs of files that checks rely on and that the task is meant to change."""
    timeout: PositiveFloat = 120
    """Seconds for reading the deliverables and the inputs."""


class Limits(Section):
    """None means the built-in cap, which lives beside the code that enforces it."""

    max_cost: NonNegativeFloat | None = None
    max_tokens: PositiveInt | None = None
    max_steps: PositiveInt | None = None
    max_time: PositiveFloat | None = None
    daily_cost: NonNegativeFloat | None = None
    daily_tokens: PositiveInt | None = None
    daily_steps: PositiveInt | None = None
    daily_time: PositiveFloat | None = None
    ask_above: NonNegativeFloat = 1.0
    """Dollars. A tool that expects one call to cost more asks first."""
    subagent_depth: NonNegativeInt = 2


DAILY_LIMITS = {name for name in Limits.model_fields if name.startswith("daily_")}
"""These belong to the machine and the day, so a run's own copy of them does not count."""


class ContextSettings(Section):
    budget: PositiveInt | Literal["window"] = 32_000
    """Tokens of conversation at which to compact, if half the window is not lower; or most of the window."""
    summary_timeout: PositiveFloat = 120
    max_result: PositiveInt = 16_000
    """Characters of one tool result that reach the model."""


class Roles(Section):
    """Each is PROVIDER/NAME or the name of a table under `[models]`. None means the main model."""

    planner: str | None = None
    actor: str | None = None
    summariser: str | None = None
    reviewer: str | None = None
    """Rates calls beside the built-in rules. None means no reviewer."""
    auditor: str | None = None
    items: str | None = None
    """Takes the requests of a tool that goes through many items."""
    escalation: str | None = None
    """Takes over a milestone whose check has failed."""
    fallbacks: tuple[str, ...] = ()


class Profile(Section):
    description: str = ""
    instructions: str = ""
    tools: tuple[str, ...] | None = None
    model: str | None = None
