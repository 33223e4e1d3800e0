"""Methods that name files on this machine, such as `pip:water.pip`, where a server's name a stored file's id."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from qcassay.core.errors import InputError
from qcassay.methods.engine import FittedEngine
from qcassay.methods.method import Method
from qcassay.methods.names import MethodName
from qcassay.methods.parsing import parse_method
from qcassay.methods.registry import installed


@dataclass(frozen=True)
class LocalMethod:
    """`label` is the method's canonical name with the files as they were typed. `files` maps their ids to paths."""

    method: Method
    label: str
    files: dict[str, Path]


def parse_local(text: str) -> LocalMethod:
    """The wrong kind of file is the user's mistake and not a failed calculation, so each is opened here."""
    engines = {engine.prefix: engine for engine in installed().engines.values() if isinstance(engine, FittedEngine)}
    typed: dict[str, str] = {}
    files: dict[str, Path] = {}

    def with_id(prefix: str, file: str) -> str:
        if prefix not in engines:
            return file
        if not (path := Path(file).expanduser().resolve()).is_file():
            raise InputError(f"the method {text!r} names the file {file}, which does not exist")
        engines[prefix].load(path)
        # By content, since engines keep what they have loaded and a script may write the file anew.
        file_id = hashlib.sha256(path.read_bytes()).hexdigest()[:32]
        files[file_id], typed[file_id] = path, file
        return file_id

    name = MethodName.split(text.strip())
    prefix, colon, rest = name.stem.partition(":")
    stem = f"{prefix}:{with_id(prefix.lower(), rest)}" if colon else name.stem
    method = parse_method(str(MethodName(stem, {word: with_id(word, value) for word, value in name.modifiers.items()})))
    label = method.name
    for file_id, file in typed.items():
        label = label.replace(file_id, file)
    return LocalMethod(method, label, files)
