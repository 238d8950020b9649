"""Settings of a fleet of workers."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator, model_validator

from milepost.config.section import Section


class FleetSettings(Section):
    database: str | None = Field(default=None, repr=False)
    """A PostgreSQL URL. Without `temporal`, the log is shared and each process drives its own runs."""
    database_env: str | None = None
    """The variable that holds the URL, in place of `database`."""
    connections: PositiveInt = 8
    """The most database connections that one process opens."""
    storage: str | None = None
    """A folder that every machine has, or s3://BUCKET/PREFIX."""
    s3_endpoint: str | None = None
    temporal: str | None = None
    temporal_tls: bool = False
    temporal_api_key_env: str | None = None
    namespace: str = "default"
    queue: str = "milepost"
    slots: PositiveInt = 8
    """Runs that one worker advances at once."""
    takeover_seconds: float = Field(default=6, ge=2)
    """How long a worker may be silent before its runs go to another."""
    drain_seconds: NonNegativeFloat = 60
    patience: NonNegativeFloat = 0
    """Seconds that a question keeps its worker, and so its Python variables, before the run waits."""

    @property
    def has_database(self) -> bool:
        return bool(self.database or self.database_env)

    @field_validator("storage")
    @classmethod
    def _check_storage(cls, place: str | None) -> str | None:
        if (
            place is None
            or place.startswith(("/", "~"))
            or (place.startswith("s3://") and place[5:6].isalnum())
        ):
            return place
        raise ValueError("give a folder's absolute path, or s3://BUCKET/PREFIX")

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if self.database and self.database_env:
            raise ValueError("set database or database_env, not both")
        if self.temporal and not self.has_database:
            raise ValueError("workers share their log, so set database or database_env to a PostgreSQL URL")
        if self.has_database != bool(self.storage):
            raise ValueError("a shared log and its files go together, so set both database and storage")
        return self
