"""Which files beside a checkpoint belong to its model, and so go with it to a new folder.

A model's folder is often a working folder too, or comes from a stranger, and the output is often
published. So only files of known kinds are copied, and a link only if it leads to such a file.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from padfold.checkpoints.index import CONFIG, holds_tensors, indexes
from padfold.checkpoints.text import read_json_if_valid, read_text
from padfold.errors import Error
from padfold.outputs import file_errors
from padfold.outputs.paths import HIDDEN, blob_store

_TOKENIZER = {
    *("tokenizer.json", "tokenizer.model", "tokenizer_config.json", "special_tokens_map.json"),
    *("added_tokens.json", "vocab.json", "vocab.txt", "merges.txt", "tekken.json"),
    *("spiece.model", "spm.model", "spm_char.model", "tiktoken.model", "source.spm", "target.spm"),
    *("sentencepiece.model", "sentencepiece.bpe.model", "prophetnet.tokenizer", "bpe.codes"),
    *("entity_vocab.json", "target_vocab.json", "vocab-src.json", "vocab-tgt.json", "dict.txt"),
    *("normalizer.json", "emoji.json", "byte_maps.json", "word_shape.json"),
    *("word_pronunciation.json", "chat_template.jinja", "chat_template.json"),
}
LOADED = _TOKENIZER | {
    *(CONFIG, "generation_config.json", "preprocessor_config.json", "processor_config.json"),
    *("video_preprocessor_config.json", "audio_tokenizer_config.json", "adapter_config.json"),
    *("quantize_config.json", "quant_config.json", "quantization_config.json"),
    *("hf_quant_config.json", "modules.json", "sentence_bert_config.json"),
    *("config_sentence_transformers.json", "open_clip_config.json", "model_index.json"),
    "scheduler_config.json",
}
"""What `transformers` and the libraries around it read from a model's folder, if it is there."""
_KNOWN = re.compile(
    r"\.gitattributes|(params|configuration|modelcard)\.json|.+\.(jinja2?|tiktoken|spm)"
    r"|tokenizer.*\.(json|model(\.v\w+)?)|(vocab|merges).*\.(json|txt|bpe|model)"
    r"|(modeling|configuration|tokenization|(\w+_)?processing|feature_extraction)_\w+\.py"
    r"|(readme|licen[cs]e|notice|copying|use_policy|model_card)([-_][\w-]+)?(\.(md|txt|rst))?",
    re.IGNORECASE,
)
_KNOWN_FOLDER = re.compile(r"\w*(templates|tokenizer|processor|feature_extractor|scheduler)\w*")
_WEIGHTS = re.compile(
    r"(?!training_args|tokenizer|vocab).*\.(bin|pth?|ckpt|h5|keras|msgpack|ot|npz|pb|nemo|gguf|vmfb"
    r"|tflite|mlmodel|mlpackage|onnx(.data(_\d+)?)?)(\.index\.json)?",
    re.IGNORECASE,
)
_RELATIVE_IMPORT = re.compile(r"^\s*from\s+\.([\w.]*)\s+import\s+(\([^)]*|.*)", re.MULTILINE)
_ANNEX = os.path.join(os.sep, ".git", "annex", "objects", "")


class SideFiles(NamedTuple):
    """Paths from the model's folder. One that ends in a separator stands for a whole subfolder."""

    copied: list[str]
    weights: list[str]
    """Left out, since they would be stale."""
    others: list[str]
    """Left out, since nothing shows that they belong to the model."""

    def notes(self) -> list[str]:
        kinds = {
            "other weights, which may be copies of the old ones": self.weights,
            "what is not known to be part of the model": self.others,
        }
        return [f"left out {kind}: {', '.join(names)}" for kind, names in kinds.items() if names]


def holds_weights(path: str) -> bool:
    return holds_tensors(path) or bool(_WEIGHTS.fullmatch(os.path.basename(path)))


def side_files(folder: str, own: Collection[str], output: str) -> SideFiles:
    """Sorts all but the checkpoint's `own` files, and `output` if it lies inside."""
    model = ModelFolder(folder)
    by_top: dict[str, list[str]] = {}
    for name in model.walk("", {model.real, os.path.realpath(output)}):
        if name not in own:
            by_top.setdefault(name.split(os.sep)[0], []).append(name)
    other_indexes = indexes(folder, by_top)
    found = SideFiles([], [], [])
    for top, names in by_top.items():
        whole = top if names == [top] else top + os.sep
        if top not in model.layers and (top in other_indexes or any(map(holds_weights, names))):
            found.weights.append(whole)
            continue
        copied = dict.fromkeys(filter(model.has_part, names))
        found.copied.extend(copied)
        found.others.extend([name for name in names if name not in copied] if copied else [whole])
    return found


class ModelFolder:
    def __init__(self, folder: str) -> None:
        self.real = os.path.realpath(folder)
        self._folder = folder
        with file_errors("read", folder):
            names = os.listdir(folder)
        weights = [self._path(name) for name in names if holds_tensors(name)]
        self._stores = {_store(path) for path in weights if os.path.islink(path)}
        """Where the checkpoint's own links lead."""
        listed = read_json_if_valid(self._path("modules.json"))
        modules = [m for m in listed if isinstance(m, dict)] if isinstance(listed, list) else []
        self.layers = [module.get("path") for module in modules]
        """The subfolders in which sentence-transformers keeps the layers that follow the model."""
        classes = [module.get("type") for module in modules]
        for name in LOADED.intersection(names):
            classes += _own_classes(self._path(name)) if name.endswith(CONFIG) else ()
        self._code = self._imported([each for each in classes if isinstance(each, str)])

    def walk(self, folder: str, barred: set[str]) -> Iterator[str]:
        """Each file, and each folder that is not entered. It skips the real paths in `barred`."""
        try:
            names = sorted(os.listdir(self._path(folder)))
        except OSError:
            yield os.path.join(folder, "")
            return
        for name in (os.path.join(folder, name) for name in names if not name.startswith(HIDDEN)):
            if not os.path.isdir(path := self._path(name)):
                yield name
            elif _is_hidden(name) or not self.may_follow(path):
                yield os.path.join(name, "")
            elif (real := os.path.realpath(path)) not in barred:
                yield from self.walk(name, barred | {real})

    def has_part(self, name: str) -> bool:
        path, (folder, base) = self._path(name), os.path.split(name)
        # A broken link counts as a file, so that copying it says what is missing.
        if _is_hidden(name) or not base or (os.path.exists(path) and not os.path.isfile(path)):
            return False
        if blob_store(path):
            # A snapshot holds just what the model's maker published.
            return True
        top = folder.split(os.sep)[0]
        if top in self.layers and folder:
            is_known = _is_known(base) or holds_weights(base) or base.endswith(CONFIG)
        else:
            is_known = _is_known(base) and (not folder or bool(_KNOWN_FOLDER.fullmatch(top)))
        return (is_known or name in self._code) and self.may_follow(path)

    def may_follow(self, path: str) -> bool:
        """False for a link that leads away from the model."""
        if not os.path.islink(path) or not os.path.exists(path):
            return True
        folder, name = os.path.split(real := os.path.realpath(path))
        if _is_hidden(name):
            return False
        if os.path.isfile(real) and _store(path) in self._stores:
            return True
        if name != os.path.basename(path) and not _is_known(name):
            return False
        if real.startswith(os.path.join(self.real, "")):
            return not _is_hidden(os.path.relpath(real, self.real))
        # Tuned models often link to the files of their base model.
        with suppress(OSError):
            return name in _TOKENIZER or any(map(holds_tensors, os.listdir(folder)))
        return False

    def _imported(self, classes: list[str]) -> set[str]:
        """The Python files that define these classes, and those that they import in turn."""
        pending, found = [("", name.rpartition(".")[0]) for name in classes], set[str]()
        for folder, module in pending:
            if not all(part.isidentifier() for part in module.split(".")):
                continue
            stem = os.path.join(folder, *module.split("."))
            for name in {f"{stem}.py", os.path.join(stem, "__init__.py")} - found:
                if os.path.isfile(self._path(name)):
                    found.add(name)
                    pending += ((os.path.dirname(name), m) for m in _imports(self._path(name)))
        return found

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)


def _is_known(name: str) -> bool:
    return name in LOADED or bool(_KNOWN.fullmatch(name))


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") and part != ".gitattributes" for part in name.split(os.sep))


def _store(link: str) -> str:
    """The folder that a link leads into. git-annex gives each file a subfolder of its own."""
    real = os.path.realpath(link)
    return real.partition(_ANNEX)[0] + _ANNEX if _ANNEX in real else os.path.dirname(real)


def _own_classes(path: str) -> list[object]:
    """The classes, as `module.Class`, for which a config names code in the model's folder."""
    config = read_json_if_valid(path)
    table = config.get("auto_map") if isinstance(config, dict) else None
    values = table.values() if isinstance(table, dict) else [table]
    return [each for value in values for each in (value if isinstance(value, list) else [value])]


def _imports(path: str) -> Iterator[str]:
    """What a Python file may import from its own folder. Some of the names are not modules."""
    with suppress(Error):
        for module, names in _RELATIVE_IMPORT.findall(read_text(path)):
            yield module
            yield from (f"{module}.{name}".lstrip(".") for name in re.findall(r"\w+", names))
