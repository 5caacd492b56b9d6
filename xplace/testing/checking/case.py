"""What the check of one op consists of."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.testing.checking.draws import Draw


class Form(NamedTuple):
    """The arguments of one call, with NumPy's arrays in place of ours."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def call(*args: Any, **kwargs: Any) -> Form:
    return Form(args, kwargs)


class Case(NamedTuple):
    """`forms` gives the calls to try, the most telling first. Every other function takes their arguments.

    An exact op must give the bits of `reference`, which sees half precision as float32. Any other must be
    within its declared accuracy of `reference`, which then sees its floats in a wider dtype.
    """

    forms: Callable[[Draw], Sequence[Form]]
    reference: Callable[..., Any]
    function: Callable[..., Any] | None = None  # by default, the public function of the op's name
    key: Callable[[DType], DType] = dt.as_dtype  # the dtype that the op runs in, and that the gate checks
    bounded: frozenset[DType] | None = None  # the dtypes judged by a bound, if the accuracy does not tell
    terms: Callable[..., Any] | None = None  # the magnitudes in whose last place a bound on "terms" counts
    as_is: bool = False  # `reference` sees the arrays in their own dtype, and gives the result's
    # For results that are not unique: from them and the arguments to values that are.
    invariants: Callable[..., Any] | None = None


def summing(forms: Callable[[Draw], Sequence[Form]], reference: Callable[..., Any]) -> Case:
    """An op that adds up its arrays' elements, or products of them."""
    return Case(forms, reference, terms=lambda *arrays, **options: reference(*map(abs, arrays), **options))
