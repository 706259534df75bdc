"""The choices that a model is built with."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from recsys.index.analysis import language_named
from recsys.methods import registry


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    method: str = Field("hybrid", description="The default method of recommend and predict.")
    measure: str | None = Field(
        None, description="The default measure of similar, and of the methods that take it."
    )
    neighbours: int = Field(
        20, ge=1, le=1000, description="How many neighbours lucene and mlt predict from."
    )
    query_terms: int = Field(
        25, ge=1, le=500, description="How many of an item's tags MoreLikeThis searches with."
    )
    min_term_freq: int = Field(
        0, ge=0, le=10**9, description="MoreLikeThis ignores a tag that the item has fewer times."
    )
    min_doc_freq: int = Field(
        0, ge=0, le=10**9, description="MoreLikeThis ignores a tag that fewer items have."
    )
    rating_neighbours: int | None = Field(
        None,
        ge=1,
        le=10**6,
        description="How many neighbours user-user and item-ratings predict from; otherwise all.",
    )
    min_overlap: int = Field(
        1,
        ge=1,
        le=10**9,
        description="The fewest shared ratings that make two users or items alike.",
    )
    language: str = Field(
        "english", description="The language of titles and descriptions, by name or code."
    )
    content_columns: str | None = Field(
        None,
        description="The columns that describe an item, with commas between, or 'none'; "
        "otherwise all that seem to.",
    )
    text_model: str | None = Field(
        None,
        description="Embed the items' text with this ONNX model: a folder, or a Hugging Face name.",
    )
    vector_column: str | None = Field(
        None, description="The column of your own vectors, in place of a text model."
    )

    @field_validator("language")
    @classmethod
    def _is_analysed(cls, name: str) -> str:
        return language_named(name)

    @field_validator("text_model", mode="before")
    @classmethod
    def _is_found_again(cls, name: object) -> object:
        """A rebuild may run in another folder."""
        if isinstance(name, str | Path) and name and Path(name).expanduser().is_dir():
            return str(Path(name).expanduser().absolute())
        return name

    @field_validator("method", "measure")
    @classmethod
    def _is_registered(cls, name: str | None, field: ValidationInfo) -> str | None:
        choices = registry.entries() if field.field_name == "method" else registry.measure_names()
        if name is not None and name not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return name
