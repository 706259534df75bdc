"""What a user can say about their files when the defaults do not fit."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

_Weight = Annotated[float, Field(allow_inf_nan=False)]
_OF_ONE_TABLE = "Options for the {} alone, as item-column=1,encoding=cp1252."
_QUERY = "The SQL that gives the {}, where the source is a database's URL."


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
        default={},
        description="The weight of each event type; 0 leaves it out, and -1 is a dislike.",
    )
    events: bool = Field(
        default=False, description="Read each row as an event, and no column as a rating."
    )
    unrated: str | None = Field(
        default=None, description="The rating that stands for none, as 0 or 'blank'; or 'none'."
    )
    ignore_columns: str | None = Field(
        default=None, description="Columns that are not to be read, with commas between."
    )
    lines: str | None = Field(
        default=None,
        pattern=r"^(baskets|users)$",
        description="baskets if each line lists a basket, or users if a user and their items.",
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
    ratings_query: str | None = Field(default=None, description=_QUERY.format("ratings or events"))
    tags_query: str | None = Field(default=None, description=_QUERY.format("tags"))
    items_query: str | None = Field(default=None, description=_QUERY.format("items"))
    ratings_options: dict[str, Any] = Field(default={}, description=_OF_ONE_TABLE.format("ratings"))
    tags_options: dict[str, Any] = Field(default={}, description=_OF_ONE_TABLE.format("tags"))
    items_options: dict[str, Any] = Field(default={}, description=_OF_ONE_TABLE.format("items"))

    def of(self, table: str) -> ReadOptions:
        """With those that are for one table alone."""
        own = getattr(self, f"{table}_options", None)
        return self.model_copy(update=own) if own else self

    @field_validator("ratings_options", "tags_options", "items_options")
    @classmethod
    def _of_one_table(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = {name.replace("-", "_"): value for name, value in given.items()}
        for name in given:
            if name not in cls.model_fields or name.endswith(("_options", "_query", "_weights")):
                raise ValueError(f"{name} is no option of one table")
        return cls.model_validate(given).model_dump(include=set(given))

    @field_validator("tag_column", mode="before")
    @classmethod
    def _as_list(cls, named: object) -> object:
        return [named] if isinstance(named, str | int) else named


DEFAULTS = ReadOptions()
