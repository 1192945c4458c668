"""Python's values as the JSON of the worker protocol."""

import base64
import dataclasses
import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_jsonable_python

# The server judges a value's size. Escapes make a line at most three times as long as the 8 MiB that the server stores.
LINE_LENGTH_MAX = 25 * 1024 * 1024

BINARY_SCHEMA = {
    "type": "object",
    "properties": {"base64": {"type": "string", "contentEncoding": "base64"}, "content_type": {"type": "string"}},
    "required": ["base64", "content_type"],
}


def _convert(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return {"base64": base64.b64encode(value).decode(), "content_type": "application/octet-stream"}
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    try:
        # An iterator may have no end.
        if not isinstance(value, Iterator):
            return to_jsonable_python(value)
    except PydanticSerializationError:
        pass
    raise TypeError(f"it holds a value of the type {type(value).__name__}")


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_convert).encode


def to_line(message: dict[str, Any]) -> str:
    """Raises ValueError if the message holds what cannot be stored."""
    try:
        line = _encode(message)
        if len(line) > LINE_LENGTH_MAX:
            raise ValueError("it goes over the size limit of 8 MiB")
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"The handler's {message['type']} cannot be stored as JSON: {error}") from None
    return line


def with_bytes(value: Any) -> Any:
    """Decodes each binary value within a parameter."""
    if isinstance(value, list):
        return [with_bytes(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() - {"filename"} == {"base64", "content_type"} and isinstance(value["base64"], str):
        return base64.b64decode(value["base64"], validate=True)
    return {key: with_bytes(item) for key, item in value.items()}
