"""Model files: a zip of one JSON document and some plain arrays. Loading runs no code from it."""

from __future__ import annotations

import dataclasses
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import pandas as pd

from ..datasets.deferred import is_digraph, nx
from ..datasets.errors import FileError, InputError, TooLarge, shown
from ..datasets.files import PathLike, replacing
from ..datasets.label_json import label_from_json, label_to_json
from ..datasets.labels import Codebook
from ..datasets.schema import Schema
from ..reasoning import BayesNet
from ..reasoning.compute.budget import require_memory
from ..reasoning.formats.json_format import parse_json, to_json
from .base import Learner
from .bayes.summaries import Counts, Moments
from .bayes.words import WordCounter
from .catalogue import LEARNERS
from .neighbours.candidates import Measure
from .neighbours.memory import Memory
from .neighbours.spaces import Space
from .neurons.steps import Network, Optimiser
from .svm.similarity import Similarity
from .targets import label_array
from .trees.structures import Nodes
from .trees.tree import Tree
from .vectors.scaling import Scaling
from .vectors.vectoriser import Vectoriser

FORMAT, VERSION = "priorly model", 1
_DOCUMENT = "model.json"
_SMALL_BYTES = 1 << 18
# The only types that a file can make. Their names and fields are part of the format.
_PARTS = (
    Counts,
    Measure,
    Memory,
    Moments,
    Network,
    Nodes,
    Optimiser,
    Scaling,
    Schema,
    Similarity,
    Space,
    Tree,
    Vectoriser,
    WordCounter,
)
_TYPES: dict[str, Any] = {kind.__name__: kind for kind in (*LEARNERS, *_PARTS)}
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    MemoryError,
)


def save_model(model: Learner, path: PathLike) -> None:
    """Write a fitted learner to a file, which is replaced only when the new one is complete."""
    writer = _Writer()
    if not isinstance(model, Learner):
        raise InputError(
            f"A {type(model).__name__} cannot be saved: save_model takes priorly's learners."
        )
    model._require_fitted()
    writer.value(model)
    document = {"format": FORMAT, "version": VERSION, "parts": writer.parts}
    # Compressing the arrays would take several times as long as all the rest.
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as file:
        file.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document), zipfile.ZIP_DEFLATED, 1)
        for name, (shape, pieces) in writer.entries.items():
            with file.open(name, "w", force_zip64=True) as entry:
                _write_array(entry, shape, pieces)


def _write_array(entry: IO[bytes], shape: tuple[int, ...], pieces: list[Any]) -> None:
    """What `np.save` would write of the pieces joined, without its copies of them."""
    kind = pieces[0].dtype
    header = {"descr": kind.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(entry, header)
    for piece in pieces:
        entry.write(piece.astype(kind, copy=False).ravel().view(np.uint8))


def load_model(path: PathLike) -> Any:
    """The learner that `save_model` wrote."""
    with open(path, "rb") as source:
        try:
            with zipfile.ZipFile(source) as file:
                size = sum(
                    entry.file_size * (20 if entry.filename == _DOCUMENT else 1)
                    for entry in file.infolist()
                )
                require_memory(size, f"{path}", "Load it on a larger machine.")
                return _Reader(file).model(path)
        except (FileError, TooLarge):
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError):
            raise FileError(
                f"{path} is not a whole model file from save_model or `priorly fit`."
            ) from None
        except (*_MALFORMED, RuntimeError) as error:
            raise FileError(
                f"{path} is not a sound model file ({error!r}). Save it again."
            ) from None


class _Writer:
    """Each part is written once, after those that it refers to."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.entries: dict[str, tuple[tuple[int, ...], list[Any]]] = {}  # a shape, and its pieces
        self._places: dict[int, tuple[int, Any]] = {}

    def _array(self, array: Any) -> dict[str, Any]:
        """Small arrays of one type share an entry, which would cost more than they do."""
        if array.nbytes > _SMALL_BYTES:
            self.entries[name := f"{len(self.entries)}.npy"] = array.shape, [array]
            return {"array": name}
        name = f"{array.dtype.kind}{array.itemsize}.npy"
        (start,), pieces = self.entries.get(name, ((0,), []))
        pieces.append(array)
        self.entries[name] = (start + array.size,), pieces
        return {"array": name, "start": start, "shape": array.shape}

    def value(self, value: Any) -> Any:
        if type(value) in (int, str, bool):
            return value
        if value is None or isinstance(value, np.random.Generator | np.random.RandomState):
            return None
        if isinstance(value, np.ndarray | Codebook) or _TYPES.get(type(value).__name__) is type(
            value
        ):
            if id(value) not in self._places:
                self.parts.append(self._part(value))
                self._places[id(value)] = len(self.parts) - 1, value
            return {"part": self._places[id(value)][0]}
        if isinstance(value, BayesNet):
            return {"network": json.loads(to_json(value))}
        if is_digraph(value):
            return {"nodes": self.value(list(value)), "edges": self.value(list(value.edges))}
        if isinstance(value, Mapping):
            return {"pairs": self.value(list(value.items()))}
        if isinstance(value, tuple):
            return {"items": list(map(self.value, value))}
        if isinstance(
            value, list | set | frozenset | range | pd.Index | pd.Series | type({}.keys())
        ):
            return list(map(self.value, value))
        if hasattr(value, "fit"):
            name = type(getattr(value, "estimator", None) or value).__name__
            raise InputError(
                f"This model cannot be saved: it holds a {name}, which is not one of priorly's "
                "learners."
            )
        if callable(value):
            raise InputError(
                "This model cannot be saved: it holds your function "
                f"{shown(getattr(value, '__name__', value))}, "
                "and a model file runs no code. Use a named metric and weights."
            )
        return label_to_json(value)

    def _part(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Codebook):
            return {"codebook": list(map(label_to_json, value.labels)), "wording": value.wording}
        if isinstance(value, np.ndarray):
            if value.dtype.kind not in "biuf":
                return {"labels": list(map(label_to_json, pd.Index(value, tupleize_cols=False)))}
            return self._array(value)
        fields: Mapping[str, Any]
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        else:
            fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return {
            "type": type(value).__name__,
            "fields": {name: self.value(x) for name, x in fields.items()},
        }


class _Reader:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._parts: list[Any] = []
        self._arrays: dict[str, Any] = {}

    def model(self, path: PathLike) -> Learner:
        document = (
            json.loads(self._file.read(_DOCUMENT)) if _DOCUMENT in self._file.namelist() else {}
        )
        if document.get("format") != FORMAT:
            raise zipfile.BadZipFile
        if document["version"] != VERSION:
            raise FileError(
                f"{path} has format version {shown(document['version'])}, and this priorly reads "
                f"{VERSION}. Upgrade priorly."
            )
        for part in document["parts"]:
            self._parts.append(self._part(part))
        model: Learner = self._parts[-1]
        model._require_fitted()
        return model

    def _array(self, name: str) -> Any:
        if name not in self._arrays:
            with self._file.open(name) as entry:
                array = np.lib.format.read_array(entry, allow_pickle=False)
            self._arrays[name] = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        return self._arrays[name]

    def _value(self, written: Any) -> Any:
        if isinstance(written, list):
            return list(map(self._value, written))
        if isinstance(written, dict) and "part" in written:
            return self._parts[written["part"]]
        if isinstance(written, dict) and "items" in written:
            return tuple(map(self._value, written["items"]))
        if isinstance(written, dict) and "network" in written:
            return parse_json(json.dumps(written["network"]), "The model's network")
        if isinstance(written, dict) and "edges" in written:
            graph: nx.DiGraph[Any] = nx.DiGraph()
            graph.update(self._value(written["edges"]), self._value(written["nodes"]))
            return graph
        if isinstance(written, dict) and "pairs" in written:
            return dict(self._value(written["pairs"]))
        return label_from_json(written)

    def _part(self, part: dict[str, Any]) -> Any:
        if "codebook" in part:
            return Codebook(map(label_from_json, part["codebook"]), *part["wording"])
        if "labels" in part:
            return label_array(map(label_from_json, part["labels"]))
        if "array" in part:
            array = self._array(part["array"])
            if "start" in part:
                return array[part["start"] :][: math.prod(part["shape"])].reshape(part["shape"])
            return array
        kind = _TYPES[part["type"]]
        fields = {name: self._value(x) for name, x in part["fields"].items()}
        if not issubclass(kind, Learner):
            return kind(**fields)
        model = kind()
        vars(model).update({name: x for name, x in fields.items() if not hasattr(kind, name)})
        if model.__sklearn_is_fitted__() and not model._is_sound():
            raise ValueError(f"the parts of its {kind.__name__} do not fit together")
        return model
