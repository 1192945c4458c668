import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

import pytest
from pydantic import BaseModel, Field

from eddyflow import Context, Report
from eddyflow.errors import StepError
from eddyflow.signature import Signature
from eddyflow.values import to_line

BINARY = {"base64": "aGk=", "content_type": "application/octet-stream"}


@dataclass
class Line:
    sku: str
    cents: int


class Receipt(BaseModel):
    receipt_id: str = Field(serialization_alias="id")
    pdf: bytes


def order(
    lines: list[Line], day: date, ctx: Context, count: Annotated[int, Field(ge=1)] = 1, note: str | None = None
) -> Receipt | Report:
    raise NotImplementedError


def as_json(value: Any) -> Any:
    return json.loads(to_line({"type": "result", "output": value}))["output"]


def test_declares_what_the_annotations_say() -> None:
    declaration = Signature("order", order).declaration
    assert declaration["required"] == ["lines", "day"]
    assert list(declaration["params"]["properties"]) == ["lines", "day", "count", "note"]
    assert declaration["params"]["properties"]["count"] == {"type": "integer", "minimum": 1, "default": 1}
    assert list(declaration["returns"]["properties"]) == ["id", "pdf"]
    assert declaration["returns"]["properties"]["pdf"]["required"] == ["base64", "content_type"]


def test_turns_parameters_into_the_annotated_types() -> None:
    arguments = Signature("order", order).arguments({"lines": [{"sku": "a", "cents": 5}], "day": "2030-01-02"})
    assert arguments == {"lines": [Line("a", 5)], "day": date(2030, 1, 2), "count": 1, "note": None}


@pytest.mark.parametrize(
    ("params", "path"),
    [({"lines": [{"sku": "a", "cents": "hunter2"}]}, "params.lines[0].cents"), ({"cuont": "hunter2"}, "params.cuont")],
)
def test_names_a_misfit_without_its_value(params: dict[str, Any], path: str) -> None:
    with pytest.raises(StepError) as refusal:
        Signature("order", order).arguments({"lines": [], "day": "2030-01-02", **params})
    assert f"{path} is refused" in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_takes_any_name_and_with_keywords_any_parameter() -> None:
    def odd(json: int, _id: int, model_config: int, **rest: Any) -> None: ...

    params = {"json": 1, "_id": 2, "model_config": 3, "from": 4, "field_0": 5}
    assert Signature("odd", odd).arguments(params) == params


def test_decodes_bytes_only_where_they_are_asked_for() -> None:
    def upload(files: list[bytes], raw: Any) -> None: ...

    assert Signature("upload", upload).arguments({"files": [BINARY], "raw": BINARY}) == {
        "files": [b"hi"],
        "raw": BINARY,
    }


def test_stores_a_result_as_it_is_declared() -> None:
    assert as_json(Signature("order", order).output(Receipt(receipt_id="r", pdf=b"hi"))) == {"id": "r", "pdf": BINARY}


def test_stores_the_usual_types_without_annotations() -> None:
    assert as_json((Line("a", 2**70), Decimal("0.10"), date(2030, 1, 2), {7})) == [
        {"sku": "a", "cents": 2**70},
        "0.10",
        "2030-01-02",
        [7],
    ]


@pytest.mark.parametrize("value", [object(), iter(int, 1), float("inf"), {(1, 2): 3}])
def test_refuses_what_is_not_data(value: Any) -> None:
    with pytest.raises(ValueError, match="result cannot be stored as JSON"):
        as_json(value)


def test_says_whether_a_result_can_have_other_fields() -> None:
    class Open(BaseModel, extra="allow"):
        name: str

    def give() -> Open | Receipt:
        raise NotImplementedError

    kinds = Signature("give", give).declaration["returns"]["$defs"]
    assert (kinds["Open"]["additionalProperties"], kinds["Receipt"]["additionalProperties"]) == (True, False)
