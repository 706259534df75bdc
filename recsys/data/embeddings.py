"""A vector for each item: from its text by an ONNX model, or from a column of the user's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.blocks import in_blocks
from recsys.errors import InputError
from recsys.extras import from_extra
from recsys.kernels.csr import Array
from recsys.progress import Progress, silent

_FILES = ("onnx/model.onnx", "tokenizer.json")
_MOST_TOKENS = 128
_BATCH = 32


@dataclass(frozen=True, eq=False)
class Encoder:
    """A text model. Its files are saved with ours, so that nothing is fetched a second time."""

    name: str
    network: Array  # bytes
    tokenizer: Array

    @classmethod
    def named(cls, name: str, earlier: Encoder | None = None) -> Encoder:
        """From a folder, or else from Hugging Face. The `earlier` one, if it is the same."""
        folder = Path(name).expanduser()
        if not folder.is_dir():
            if earlier and earlier.name == name:
                return earlier
            paths = _downloaded(name)
        else:
            places = [(folder / file, folder / Path(file).name) for file in _FILES]
            paths = [usual if usual.exists() else flat for usual, flat in places]
            for missing in (path for path in paths if not path.exists()):
                raise InputError(f"the text model {name} has no {missing.name}")
        network, tokenizer = (np.fromfile(path, np.uint8) for path in paths)
        if earlier and all(
            map(np.array_equal, (network, tokenizer), (earlier.network, earlier.tokenizer))
        ):
            return earlier
        return cls(name, network, tokenizer)

    def vectors(self, texts: Sequence[str], progress: Progress = silent) -> Array:
        """The mean over each text's tokens, unless the network pools them itself."""
        session, tokenizer = self._loaded
        inputs = {each.name for each in session.get_inputs()}
        outputs = [each.name for each in session.get_outputs()]
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        order = np.argsort([len(text) for text in texts], kind="stable")  # for less padding

        def block(rows: slice) -> Array:
            encoded = tokenizer.encode_batch([texts[at] for at in order[rows]])
            ids = np.array([each.ids for each in encoded], np.int64)
            mask = np.array([each.attention_mask for each in encoded], np.int64)
            given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            found = session.run([output], {name: given[name] for name in inputs})[0]
            return found if found.ndim == 2 else np.einsum("btd,bt->bd", found, mask, dtype=float)

        blocks = []
        for vectors in in_blocks(block, len(texts), _BATCH):
            blocks.append(unit(vectors).astype(np.float16))
            progress("Embedding text", min(len(blocks) * _BATCH / len(texts), 1))
        return np.concatenate(blocks)[np.argsort(order)]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with from_extra("embeddings"):
            import onnxruntime
            from tokenizers import Padding, Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the blocks run side by side
        try:
            session = onnxruntime.InferenceSession(
                self.network.tobytes(), options, ["CPUExecutionProvider"]
            )
            tokenizer = Tokenizer.from_str(self.tokenizer.tobytes().decode())
            tokenizer.truncation, tokenizer.padding = Truncation(max_length=_MOST_TOKENS), Padding()
            return session, tokenizer.compile()
        except Exception as error:  # their errors share no other class
            raise InputError(f"cannot load the text model {self.name}: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.network, self.tokenizer)


@dataclass(frozen=True, eq=False)
class Embeddings:
    built: Array  # items x dimensions, of length 1, or 0 for an item with nothing to go by
    columns: Sequence[str]  # those of text, or the one of vectors
    encoder: Encoder | None
    _live: dict[str, Array] = field(default_factory=dict, init=False)  # by text

    def of_changed(self, texts: pa.Array) -> Array:
        """Each text is embedded once."""
        width, spelled = self.built.shape[1], texts.to_pylist()
        if self.encoder is None:
            return parsed(texts, self.columns[0], width)
        if new := [*{text for text in spelled if text and text not in self._live}]:
            self._live.update(zip(new, self.encoder.vectors(new), strict=True))
        rows = [self._live.get(text, np.zeros(width)) for text in spelled]
        return np.array(rows, np.float16).reshape(-1, width)

    def to_saved(self) -> Mapping[str, Any]:
        saved: dict[str, Any] = {"embeddings": self.built, "embedded_columns": self.columns}
        if encoder := self.encoder:
            saved |= {"model": encoder.name, "onnx": encoder.network, "tokens": encoder.tokenizer}
        return saved

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Embeddings:
        parts = [saved[name] for name in ("model", "onnx", "tokens") if name in saved]
        return cls(
            saved["embeddings"], saved["embedded_columns"], Encoder(*parts) if parts else None
        )


def embedded(
    texts: pa.Array, encoder: Encoder, known: tuple[pa.Array, Array] | None, progress: Progress
) -> Array:
    """Only texts that are not among the `known` ones, which have their vectors, are embedded."""
    distinct = pc.unique(texts.filter(pc.not_equal(texts, "")))
    tables = [] if known is None else [known]
    if known is not None:
        distinct = distinct.filter(pc.invert(pc.is_in(distinct, known[0])))
    if len(distinct):
        tables.append((distinct, encoder.vectors(distinct.to_pylist(), progress)))
    if not tables:
        raise InputError("--text-model needs titles or descriptions, and the items have none")
    spelled, vectors = zip(*tables, strict=True)
    every = np.concatenate([*vectors, np.zeros_like(vectors[0][:1])])
    return every[pc.index_in(texts, pa.concat_arrays(spelled)).fill_null(-1).to_numpy()]


def parsed(cells: pa.Array, column: str, width: int | None = None) -> Array:
    """Cells such as `[0.1, -2e-3]`. A blank one gives zeros."""
    bare = pc.replace_substring_regex(cells.fill_null(""), r"[\[\](){},;|]", " ")
    bare = pc.utf8_trim_whitespace(bare)
    filled = pc.not_equal(bare, "").to_numpy(zero_copy_only=False)
    rows = pc.utf8_split_whitespace(bare.filter(filled))
    sizes = sorted({*pc.list_value_length(rows).unique().to_pylist(), *filter(None, [width])})
    if len(sizes) != 1:
        found = f"some of {' and of '.join(map(str, sizes[:3]))} numbers" if sizes else "none"
        raise InputError(f"the column {column} must hold vectors of one length, and has {found}")
    try:
        numbers = rows.flatten().cast(pa.float32()).to_numpy().reshape(-1, sizes[0])
    except pa.ArrowInvalid as error:
        raise InputError(f"the column {column} must hold vectors of numbers: {error}") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"the column {column} holds a vector with NaN or infinity")
    vectors = np.zeros((len(cells), sizes[0]), np.float16)
    vectors[filled] = unit(numbers)
    return vectors


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _downloaded(name: str) -> list[Path]:
    with from_extra("embeddings"):
        from huggingface_hub import hf_hub_download

    try:
        return [Path(hf_hub_download(name, file)) for file in _FILES]
    except Exception as error:  # of the hub, or of its HTTP client
        raise InputError(
            f"the text model {name!r} is no folder, and Hugging Face did not give its "
            f"{' and '.join(_FILES)}: {str(error).strip().splitlines()[0]}"
        ) from error
