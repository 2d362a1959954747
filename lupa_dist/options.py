"""Validated groups of keyword options."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from lupa_dist.errors import ErrorOpcion, did_you_mean


def _as_names(value: Any) -> Any:
    if isinstance(value, str | int):
        return (str(value),)
    return tuple(str(name) for name in value) if hasattr(value, "__iter__") else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
"""One column name or several."""


def _in_utc(moment: datetime.datetime) -> datetime.datetime:
    return moment.astimezone(datetime.UTC) if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


Instant = Annotated[datetime.datetime, AfterValidator(_in_utc)]
"""Without a zone it is UTC."""

Share = Annotated[float, Field(ge=0, le=1)]


class Options(BaseModel):
    """A frozen group of options whose mistakes are reported in one line."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        arbitrary_types_allowed=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        reject_unknown(values, cls)
        try:
            return cls(**{key: cls._choice(key, value) for key, value in values.items()})
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ").rstrip(".")
            where = f"Option {first['loc'][0]!r}: " if first["loc"] else ""
            raise ErrorOpcion(f"{where}{reason.removeprefix(where)}.") from None

    @classmethod
    def _choice(cls, key: str, value: Any) -> Any:
        """An enumerated value may be written in any letter case."""
        annotation = cls.model_fields[key].annotation
        choices = [
            choice
            for kind in (annotation, *get_args(annotation))
            if get_origin(kind) is Literal
            for choice in get_args(kind)
        ]
        return value.lower() if isinstance(value, str) and value.lower() in choices else value

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Parse the keys that belong to this group and ignore the others."""
        return cls.parse({key: value for key, value in values.items() if key in cls.model_fields})


def reject_unknown(values: Mapping[str, Any], *groups: type[Options]) -> None:
    """Raise if a key belongs to none of the groups."""
    known = [name for group in groups for name in group.model_fields]
    for key in values:
        if key not in known:
            raise ErrorOpcion(f"Unknown option {key!r}. {did_you_mean(key, known)}")
