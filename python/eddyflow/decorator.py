from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])

MARK = "__eddy_handler__"


class Price(TypedDict, total=False):
    per_call: float
    per_character: float


@dataclass(frozen=True)
class Mark:
    name: str
    declaration: dict[str, Any]


@overload
def handler(function: Function, /) -> Function: ...


@overload
def handler(
    *,
    name: str | None = None,
    outcomes: Sequence[str] = (),
    price: Price | None = None,
    input: str | None = None,
    output: str | None = None,
) -> Callable[[Function], Function]: ...


def handler(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    outcomes: Sequence[str] = (),
    price: Price | None = None,
    input: str | None = None,
    output: str | None = None,
) -> Any:
    """Marks a function as a handler, and leaves it callable as it was.

    The step's parameters become keyword arguments, and an argument named `ctx` gets the context.
    """

    def mark(function: Function) -> Function:
        if not callable(function):
            raise TypeError(f"@handler takes only keywords. To name the handler, write @handler(name={function!r}).")
        if isinstance(outcomes, str):
            raise TypeError(f"outcomes must be a list, such as [{outcomes!r}].")
        declaration = {"outcomes": list(outcomes), "price": price, "input": input, "output": output}
        given = {key: value for key, value in declaration.items() if value}
        setattr(function, MARK, Mark(name or function.__name__, given))
        return function

    return mark if function is None else mark(function)
