"""What a user can say about their files when the defaults do not fit."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

_Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ReadOptions(BaseModel):
    """Each field is also a flag of `recsys build` and a key of recsys.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    encoding: str = Field(default="utf-8", description="Encoding of text files, such as cp1252.")
    sheet: str | None = Field(default=None, description="The sheet to read in Excel files.")
    user_column: str | None = Field(default=None, description="The column of user ids.")
    item_column: str | None = Field(default=None, description="The column of item ids.")
    rating_column: str | None = Field(default=None, description="The column of ratings.")
    time_column: str | None = Field(default=None, description="The column of dates or times.")
    tag_column: list[str] | None = Field(
        default=None, description="The column of tags. Repeat it for several columns of the items."
    )
    title_column: str | None = Field(default=None, description="The column of titles.")
    count_column: str | None = Field(
        default=None, description="The column that weighs each event, such as a quantity."
    )
    event_column: str | None = Field(
        default=None, description="The column of event types, such as view or purchase."
    )
    order_column: str | None = Field(
        default=None, description="The column that names each event's order or session."
    )
    event_weights: dict[str, _Weight] = Field(
        default={}, description="The weight of each event type; 0 leaves a type out."
    )
    events: bool = Field(
        default=False, description="Read each row as an event, and no column as a rating."
    )
    tag_separator: str | None = Field(
        default=None, description="What stands between tags in one cell, or 'none'."
    )
    text_columns: str | None = Field(
        default=None,
        description="Columns of the items that are text whatever they hold, with commas between.",
    )
    decimal: str | None = Field(
        default=None, pattern=r"^[.,]$", description="The decimal mark, for numbers like 1,234."
    )
    date_order: str | None = Field(
        default=None,
        pattern=r"^(dmy|mdy)$",
        description="dmy or mdy, for dates like 01/02/2024.",
    )
    skip_bad_rows: bool = Field(
        default=False, description="Skip and count rows that cannot be read, instead of stopping."
    )

    @field_validator("tag_column", mode="before")
    @classmethod
    def _as_list(cls, named: object) -> object:
        return [named] if isinstance(named, str | int) else named


DEFAULTS = ReadOptions()
