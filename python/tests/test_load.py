from pathlib import Path

import pytest

from eddyflow.errors import Fatal
from eddyflow.load import load_handlers

SOURCE = """from __future__ import annotations
from dataclasses import dataclass
from eddyflow import handler

@dataclass
class Café:
    name: str

@handler(name="open", outcomes=["shut"])
async def open_up(café: Café): ...
"""


def write(path: Path, content: str | bytes) -> str:
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


@pytest.mark.parametrize(
    "content",
    [
        SOURCE,
        SOURCE.replace("\n", "\r\n"),
        SOURCE.encode("utf-8-sig"),
        f"# coding: latin-1\n{SOURCE}".encode("latin-1"),
    ],
)
@pytest.mark.parametrize("name", ["my handlers.py", "json.py"])
def test_loads_a_file_however_it_was_saved(tmp_path: Path, name: str, content: str | bytes) -> None:
    file = write(tmp_path / name, content)
    [(found, handler)] = load_handlers([file, file]).items()
    assert (found, handler.is_async, handler.declaration["outcomes"]) == ("open", True, ["shut"])
    assert handler.declaration["required"] == ["café"]


def test_finds_handlers_that_the_file_imports_from_beside_it(tmp_path: Path) -> None:
    write(tmp_path / "neighbour.py", SOURCE)
    assert list(load_handlers([write(tmp_path / "all.py", "from neighbour import open_up")])) == ["open"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("def f(:", r"SyntaxError.*line 1"),
        (SOURCE.encode("utf-16"), "Cannot load the handlers in"),
        ("import sys\nsys.exit(1)", "line 2: SystemExit"),
        ("from eddyflow import handler\n@handler('f')\ndef f(): ...", r"write @handler\(name='f'\)"),
        ("from eddyflow import handler\n@handler\ndef f(*values): ...", '"f" in .* is malformed: .*by position'),
        ("from eddyflow import handler\n@handler\ndef f(a: 'Gone'): ...", '"f" in .* is malformed: .*Gone'),
    ],
)
def test_says_what_is_wrong(tmp_path: Path, content: str | bytes, message: str) -> None:
    with pytest.raises(Fatal, match=message):
        load_handlers([write(tmp_path / "bad.py", content)])


def test_refuses_two_handlers_of_one_name(tmp_path: Path) -> None:
    with pytest.raises(Fatal, match='"open" is in both'):
        load_handlers([write(tmp_path / "a.py", SOURCE), write(tmp_path / "b.py", SOURCE)])
