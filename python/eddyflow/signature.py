"""A handler's `params` and `returns`, from its function's annotations."""

import inspect
import json
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from .context import Report
from .errors import StepError
from .values import BINARY_SCHEMA, with_bytes

_MISFITS_MAX = 5


class _Schemas(GenerateJsonSchema):
    def bytes_schema(self, schema: Any) -> dict[str, Any]:
        return dict(BINARY_SCHEMA)

    def model_schema(self, schema: Any) -> dict[str, Any]:
        return self._closed(super().model_schema(schema))

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        return self._closed(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> dict[str, Any]:
        return self._closed(super().typed_dict_schema(schema))

    def _closed(self, schema: dict[str, Any]) -> dict[str, Any]:
        """A result keeps only its declared fields, unless its class allows others."""
        if self.mode == "serialization" and "properties" in schema:
            schema.setdefault("additionalProperties", False)
        return schema

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Signature:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name = name
        hints = get_type_hints(function, include_extras=True)
        arguments = dict(inspect.signature(function).parameters)
        self.takes_context = arguments.pop("ctx", None) is not None
        if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in arguments.values()):
            raise TypeError("a step's parameters have names, so a handler cannot take arguments by position alone")
        named = [each for each in arguments.values() if each.kind != each.VAR_KEYWORD]
        # The fields have names of their own, since a model cannot have one such as `json` or `_id`.
        self._names = {f"field_{index}": each.name for index, each in enumerate(named)}
        fields: dict[str, Any] = {
            field: _field(each, hints.get(each.name, Any)) for field, each in zip(self._names, named, strict=True)
        }
        config = ConfigDict(extra="allow" if len(named) < len(arguments) else "forbid")
        self._params: type[BaseModel] = create_model(name, __config__=config, **fields)
        returns = _without_report(hints.get("return", Any))
        self._returns: TypeAdapter[Any] | None = None if returns is Any else TypeAdapter(returns)

    @property
    def declaration(self) -> dict[str, Any]:
        params = _describe(TypeAdapter(self._params), "validation")
        returns = self._returns and _describe(self._returns, "serialization")
        return {"required": params.get("required", []), "params": params, "returns": returns}

    def arguments(self, params: dict[str, Any]) -> dict[str, Any]:
        try:
            parsed = self._params.model_validate(params)
        except ValidationError as error:
            message = f'The handler "{self._name}" was not called: {_misfits("params", error)}.'
            raise StepError(message, "bad_params") from None
        arguments = {self._names[field]: value for field, value in parsed.__dict__.items()}
        return {**(parsed.model_extra or {}), **arguments}

    def output(self, returned: Any) -> Any:
        if self._returns is None:
            return returned
        try:
            return self._returns.dump_python(self._returns.validate_python(returned), by_alias=True)
        except ValidationError as error:
            message = (
                f'The result of the handler "{self._name}" does not fit its "returns": {_misfits("result", error)}.'
            )
            raise StepError(message, "unsure") from None


def _field(argument: inspect.Parameter, annotation: Any) -> Any:
    alias = Field(alias=argument.name)
    if "contentEncoding" in json.dumps(_describe(TypeAdapter(annotation), "validation")):
        annotation = Annotated[annotation, BeforeValidator(with_bytes)]
    return Annotated[annotation, alias], ... if argument.default is argument.empty else argument.default


def _without_report(annotation: Any) -> Any:
    """`returns` describes only the output of `success`, and a report may hold any output."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    others = tuple(member for member in members if member is not Report)
    return Union[others] if others else Any  # noqa: UP007


def _describe(adapter: TypeAdapter[Any], mode: JsonSchemaMode) -> dict[str, Any]:
    """The mark tells the server that the checking is done here, where a text may become a date."""
    return {**adapter.json_schema(mode=mode, schema_generator=_Schemas), "x-checked-by": "pydantic"}


def _misfits(root: str, error: ValidationError) -> str:
    def path(keys: tuple[int | str, ...]) -> str:
        return root + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)

    return "; ".join(f"{path(each['loc'])} is refused ({each['msg']})" for each in error.errors()[:_MISFITS_MAX])
