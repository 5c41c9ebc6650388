"""The decorators for numba kernels, and primitives for their arrays."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from relagg.core.jit.cache import enable_cache

Array = NDArray[Any]
# With NUMBA_DISABLE_JIT=1, kernels run as plain Python, for a debugger or a coverage tool.
_INTERPRETED = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]
_CACHE_LINE_BYTES = 64
_VECTOR_LOOP_BYTES = 128


def kernel[**P, R](function: Callable[P, R], **options: object) -> Callable[P, R]:
    """Compile `function` on first use, cache it on disk, and release the GIL while it runs."""
    if _INTERPRETED:
        return _wrap_interpreted(function)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.jit(nopython=True, **options)(function)  # type: ignore[call-overload]
    enable_cache(dispatcher)
    return dispatcher


def inner_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel for other kernels to inline. It counts no references, so cannot allocate."""
    return kernel(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def float_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel whose floating-point sums may be reordered, so that they vectorise."""
    return kernel(function, fastmath={"reassoc", "nsz", "nnan", "contract"})


def _wrap_interpreted[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Match compiled code: integers wrap around silently, and scalars have built-in types."""

    def convert_scalar(value: object) -> object:
        if type(value) is tuple:
            return tuple(map(convert_scalar, value))
        return value.item() if isinstance(value, np.signedinteger | np.floating) else value

    @wraps(function)
    def call_kernel(*args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):
            return cast(R, convert_scalar(function(*args, **kwargs)))

    return call_kernel


@intrinsic
def _count_bits(_typing_context: object, word: object) -> tuple[object, object]:
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def _load_flag(_typing_context: object, flag: numba.types.Array) -> tuple[object, object]:
    # The load is atomic, because LLVM could hoist a plain load out of the polling loop.
    def generate_code(context: Any, builder: Any, _signature: object, args: list[object]) -> object:
        data = context.make_array(flag)(context, builder, args[0]).data
        return builder.load_atomic(data, "monotonic", 1)

    return numba.uint8(flag), generate_code


# The number of 1 bits in a 64-bit word.
popcount = cast(
    Callable[[int | np.integer], int],
    (lambda word: word.bit_count()) if _INTERPRETED else _count_bits,
)
# The value of a one-element flag array that another thread may set.
is_set = cast(Callable[[Array], int], np.ndarray.item if _INTERPRETED else _load_flag)


@inner_kernel
def copy_into(source: Array, target: Array) -> None:
    """Do `target[:] = source`, which numba would take seconds to compile."""
    for i in range(source.size):
        target.flat[i] = source.flat[i]


def select_int_dtype(max_magnitude: int, min_dtype: type = np.int8) -> np.dtype:
    """Return the narrowest signed integer dtype, from `min_dtype` up, for ±`max_magnitude`."""
    if _INTERPRETED:  # numba widens scalar arithmetic to 64 bits, and numpy does not.
        return np.dtype(np.int64)
    return np.promote_types(np.min_scalar_type(-int(max_magnitude) - 1), min_dtype)


def allocate_aligned(shape: tuple[int, int], dtype: DTypeLike) -> Array:
    """Return zeros whose rows start on a cache line, and are padded to full vector loops."""
    row_count, column_count = shape
    loop_length = _VECTOR_LOOP_BYTES // np.dtype(dtype).itemsize
    padded_width = -(-column_count // loop_length) * loop_length
    buffer = np.zeros(row_count * padded_width + loop_length, dtype)
    offset = -buffer.__array_interface__["data"][0] % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[offset : offset + row_count * padded_width].reshape(row_count, padded_width)
