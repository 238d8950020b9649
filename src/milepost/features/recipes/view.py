"""A recipe as programs see it: in the API, over MCP and with --json."""

from __future__ import annotations

from pydantic import BaseModel, Field

from milepost.features.recipes.format import Recipe


class InputView(BaseModel):
    name: str = Field(description="As it was called in the run that was saved.")
    kind: str
    columns: list[str]
    kept: bool = Field(description="The recipe has a copy, so none need be handed in.")


class RecipeView(BaseModel):
    name: str
    goal: str
    version: int
    note: str = Field(description="What made this version.")
    run: str = Field(description="The run that it was saved from.")
    inputs: list[InputView]
    parameters: dict[str, str] = Field(description="With their values in that run.")
    outputs: list[str]
    packages: list[str]
    tools: list[str]
    commentary: bool = Field(description="Each run makes one model call, for commentary.")
    script: str
    template: str
    checks: dict[str, str]

    @classmethod
    def of(cls, name: str, recipe: Recipe) -> RecipeView:
        manifest = recipe.manifest
        inputs = [
            InputView(
                name=each.name,
                kind=each.shapes[-1].format or each.shapes[-1].kind,
                columns=[column.name for table in each.shapes[-1].tables for column in table.columns],
                kept=each.keep,
            )
            for each in manifest.inputs.values()
        ]
        return cls(
            **manifest.model_dump(include=set(cls.model_fields) - {"inputs", "parameters"}),
            **recipe.model_dump(include={"script", "template", "checks"}),
            name=name,
            inputs=inputs,
            parameters={key: parameter.value for key, parameter in manifest.parameters.items()},
        )
