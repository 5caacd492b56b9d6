"""Loads and stores of numbers, one at a time or a vector at a time.

`count`, where given, is how many leading lanes hold data. Memory behind the other lanes is never touched.
"""

from xplace.dtypes import COMPLEX, DType, bool_, int32, real_of, uint8
from xplace.kernels.ir.complex import Complex, Number, by_part, parts
from xplace.kernels.ir.value import Value, llvm_type


def leading(count: Value, lanes: int) -> Value:
    return count.builder.iota(lanes, int32) < count.to(int32)


def _pointer(address: Value) -> tuple[str, str]:
    pointer = "ptr addrspace(1)" if address.builder.target.ptx else "ptr"  # 1 is CUDA's global memory
    kind = f"<{address.lanes} x {pointer}>" if address.lanes else pointer
    return kind, address.builder.local(f"inttoptr {address} to {kind}")


def _alignment(address: Value, dtype: DType, count: Value | None, align: int) -> int:
    if count is not None:
        align = 0  # LLVM turns an aligned partial access into one PTX instruction, and aborts on some masks
    # NumPy lends out unaligned arrays, and a CPU does not mind them. A GPU needs its elements aligned.
    return align or (dtype.itemsize if address.builder.target.gpu else 1)


def _copy(destination: Value, source: Value, nbytes: Value) -> None:
    to, from_ = (" ".join(_pointer(address)) for address in (destination, source))
    nbytes.builder.statement(f"call void @llvm.memcpy({to}, {from_}, {nbytes}, i1 false)")


def read(address: Value, dtype: DType, lanes: int = 0, count: Value | None = None, align: int = 0) -> Value:
    """Adjacent real numbers from one address, or one number from each of a vector of addresses."""
    builder = address.builder
    if dtype == bool_:
        return read(address, uint8, lanes, count, align) != 0
    lanes = address.lanes or lanes
    if count is not None and not address.lanes and not builder.target.masks(dtype.itemsize):
        staging = builder.stack(lanes * dtype.itemsize)
        write(staging, builder.constant(0, dtype).splat(lanes))
        _copy(staging, address, count * dtype.itemsize)
        return read(staging, dtype, lanes)
    kind, pointer = _pointer(address)
    vector, align = llvm_type(dtype, lanes), _alignment(address, dtype, count, align)
    if count is None and not address.lanes:
        return builder.emit(f"load {vector}, {kind} {pointer}, align {align}", dtype, lanes)
    mask = builder.constant(1, bool_).splat(lanes) if count is None else leading(count, lanes)
    arguments = f"{kind} align {align} {pointer}, {mask}, {vector} zeroinitializer"
    name = "gather" if address.lanes else "load"
    return builder.emit(f"call {vector} @llvm.masked.{name}({arguments})", dtype, lanes)


def write(address: Value, x: Value, count: Value | None = None, align: int = 0, stream: bool = False) -> None:
    """The reverse of `read`. `stream` bypasses the cache, and needs an address aligned to the vector."""
    builder = address.builder
    x = x.to(uint8) if x.dtype == bool_ else x
    if count is not None and not address.lanes and not builder.target.masks(x.dtype.itemsize):
        staging = builder.stack(x.lanes * x.dtype.itemsize)
        write(staging, x)
        _copy(address, staging, count * x.dtype.itemsize)
        return
    kind, pointer = _pointer(address)
    align = _alignment(address, x.dtype, count, align)
    if count is None and not address.lanes:
        hint = ", !nontemporal !{i32 1}" if stream else ""
        builder.statement(f"store {x}, {kind} {pointer}, align {align}{hint}")
        return
    mask = builder.constant(1, bool_).splat(x.lanes) if count is None else leading(count, x.lanes)
    name = "scatter" if address.lanes else "store"
    builder.statement(f"call void @llvm.masked.{name}({x}, {kind} align {align} {pointer}, {mask})")


def load(address: Value, dtype: DType, lanes: int = 0, count: Value | None = None, align: int = 0) -> Number:
    """`read`, for complex numbers too."""
    if dtype not in COMPLEX:
        return read(address, dtype, lanes, count, align)
    part = real_of(dtype)
    if address.lanes or not lanes:
        return Complex(read(address, part, 0, count), read(address + part.itemsize, part, 0, count))
    both = read(address, part, 2 * lanes, None if count is None else count * 2, align)
    return Complex(both.shuffle(range(0, 2 * lanes, 2)), both.shuffle(range(1, 2 * lanes, 2)))


def store(
    address: Value,
    x: Number,
    lanes: int = 0,
    count: Value | None = None,
    align: int = 0,
    stream: bool = False,
) -> None:
    """`write`, for complex numbers too, and for one number to be repeated in every lane."""
    x = by_part(lambda part: part.splat(lanes), x)
    if isinstance(x, Complex) and lanes and not address.lanes:
        both = x.real.shuffle([lane // 2 + lane % 2 * lanes for lane in range(2 * lanes)], x.imag)
        write(address, both, None if count is None else count * 2, align, stream)
        return
    for index, part in enumerate(parts(x)):
        write(address + index * part.dtype.itemsize, part, count, align, stream)
