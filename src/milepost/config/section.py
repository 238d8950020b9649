from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of the config file. Unknown keys are errors, so that a misspelling is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)
