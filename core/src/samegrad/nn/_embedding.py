"""Look-ups by class number."""

from .._arrays import layouts, operations
from .._autograd import views
from .._autograd.linear import as_dtype, reshape
from .._autograd.tape import recording
from .._autograd.tensor import Tensor, checked_tensor, wrap
from .._functions.choosing import where
from .._functions.operands import placed
from .._functions.settings import count
from ..contract.errors import InvalidTypeError, InvalidValueError
from ._arguments import refuse


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The row of the weight for each index. The row `padding_idx` gets no gradient.

    >>> F.embedding(sg.asarray([1, 1, 0]), sg.asarray([[1.0], [2.0]])).tolist()
    [[2.0], [2.0], [1.0]]
    """
    refuse_options(max_norm, norm_type, scale_grad_by_freq, sparse)
    placed("look up", (checked_tensor(input, "the indices"), checked_tensor(weight, "the weight")))
    if weight.ndim != 2:
        raise InvalidValueError(f"an embedding needs a weight (rows, width), not {weight.shape}")
    padding = checked_padding(padding_idx, len(weight))
    indices = class_numbers(reshape(input, (input.size,)), len(weight), "the indices of an embedding")
    rows = views.gather(weight, (indices._array,), recording.get())
    if padding is not None:
        rows = where((indices == padding)[:, None], wrap(rows._array), rows)
    return reshape(rows, (*input.shape, weight.shape[1]))


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Integers with a new last axis, which is 1 at the class and 0 elsewhere.

    By default the largest class is the last, which a compiled function cannot know.

    >>> F.one_hot(sg.asarray([2, 0]), 3).tolist()
    [[0, 0, 1], [1, 0, 0]]
    """
    classes = count(num_classes, "num_classes", least=-1)
    checked_tensor(tensor, "the classes")
    classes = max(int(tensor.max()) + 1, 1) if classes < 0 else classes
    checked = class_numbers(tensor, classes, "the classes")
    return as_dtype(checked[..., None] == wrap(operations.arange(classes, tensor.device)), checked.dtype)


def class_numbers(x: Tensor, classes: int, what: str) -> Tensor:
    """A checked copy in the index dtype. A negative number is an error here, where an index counts from the end."""
    if x.dtype.kind not in "iu":
        raise InvalidTypeError(f"{what} must be integers, not {x.dtype}")
    return wrap(operations.check_index(x._array, classes, wrap=False))


def checked_padding(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is None:
        return None
    if not -rows <= layouts.integer(padding_idx, "padding_idx") < rows:
        raise InvalidValueError(f"padding_idx {padding_idx} is out of range for {rows} rows")
    return int(padding_idx) % rows


def refuse_options(max_norm: float | None, norm_type: float, scale_grad_by_freq: bool, sparse: bool) -> None:
    refuse("max_norm", max_norm, None, "rescale the weight after each step")
    refuse("norm_type", norm_type, 2.0, "it belongs to max_norm")
    refuse("scale_grad_by_freq", scale_grad_by_freq, False, "leave it out")
    refuse("sparse", sparse, False, "leave it out: under grad_req 'add' only the rows that were used are touched")
