"""Finds the handlers in Python files."""

import importlib.machinery
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from .decorator import MARK, Mark
from .errors import Fatal, describe
from .signature import Signature


class Handler:
    def __init__(self, function: Callable[..., Any], mark: Mark) -> None:
        self.function = function
        self.is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))
        self.signature = Signature(mark.name, function)
        self.declaration = {**mark.declaration, **self.signature.declaration}


def load_handlers(files: Iterable[str]) -> dict[str, Handler]:
    handlers: dict[str, Handler] = {}
    places: dict[str, str] = {}
    for file in files:
        marks = [(value, inspect.getattr_static(value, MARK, None)) for value in vars(_import(file)).values()]
        found = [(function, mark) for function, mark in marks if isinstance(mark, Mark)]
        if not found:
            raise Fatal(f"{file} has no handler. Put @handler, from eddyflow, above a function.")
        for function, mark in found:
            name = mark.name
            if name in handlers and handlers[name].function is not function:
                raise Fatal(f'The handler "{name}" is in both {places[name]} and {file}. Rename one of them.')
            try:
                handlers[name], places[name] = Handler(function, mark), file
            except Exception as error:
                raise Fatal(f'The handler "{name}" in {file} is malformed: {_one_line(error)}') from error
    return handlers


def _import(file: str) -> ModuleType:
    path = Path(file).resolve()
    if not path.is_file():
        reason = "it is not a file" if path.exists() else "there is no such file"
        raise Fatal(f"Cannot load the handlers in {file}: {reason}.")
    name = path.stem
    while known := sys.modules.get(name):
        if getattr(known, "__file__", None) == str(path):
            return known
        name += "_"
    # The file can import its neighbours, as it could if it were run as a script.
    sys.path.insert(0, str(path.parent))
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(path)]
        where = f", line {lines[-1]}" if lines else ""
        raise Fatal(f"Cannot load the handlers in {file}{where}: {_one_line(error)}") from error
    return module


def _one_line(error: BaseException) -> str:
    return " ".join(describe(error).split())
