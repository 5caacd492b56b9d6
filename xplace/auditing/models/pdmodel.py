"""Programs that Paddle 2 saves: a protobuf of operators under their legacy names."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from google.protobuf.message import DecodeError

from xplace.auditing.models.rules import MAX_DEPTH, Rule, find_rule
from xplace.auditing.models.schema import program_class
from xplace.auditing.usage import Call, Usage, nearest_table, plain_name, saved_call

_DTYPES = {
    **dict(enumerate(("bool", "int16", "int32", "int64", "float16", "float32", "float64"))),
    **dict(enumerate(("uint8", "int8", "bfloat16", "complex64", "complex128"), start=20)),
    **{29: "pstring", 32: "float8_e4m3fn", 33: "float8_e5m2"},
}
_NO_KERNEL = frozenset(
    "feed fetch fetch_v2 data while while_grad conditional_block conditional_block_grad "  # noqa: SIM905
    "conditional_block_infer recurrent recurrent_grad pylayer select_input select_output write_to_array "
    "read_from_array lod_array_length array_to_lod_tensor lod_tensor_to_array "
    "lod_rank_table max_sequence_len shrink_rnn_memory rnn_memory_helper split_lod_tensor merge_lod_tensor "
    "assert print py_func depend".split()
)
# Operators that run another kernel when this input is given.
_BY_INPUT = {
    "set_value": ("ValueTensor", "set_value_with_tensor"),
    "repeat_interleave": ("RepeatsTensor", "repeat_interleave_with_tensor_index"),
    "matrix_rank": ("TolTensor", "matrix_rank_tol"),
}
# Operators that run another kernel when this attribute is not zero.
_BY_ATTRIBUTE = {
    "split": ("num", "split_with_num"),
    "randint": ("seed", "randint_with_seed"),
    "uniform_random": ("diag_num", "uniform_raw"),
}
_ON_ARRAYS = frozenset(("assign", "slice", "strided_slice", "reverse", "add_n"))
_FRAME = re.compile(r'\s*File "(.*)", line (\d+)')
_LIBRARY = re.compile(r"[/\\](site-packages|dist-packages|paddle)[/\\]")


class _Attributes(dict[str, Any]):
    """An operator's attributes by name. One that is absent reads as zero, false or empty."""

    def __missing__(self, name: str) -> Any:
        return _unset_attribute()


@cache
def _unset_attribute() -> Any:
    return program_class()().blocks.add().ops.add().attrs.add()


def read_pdmodel(data: bytes, usage: Usage) -> None:
    try:
        program = program_class().FromString(data)
    except DecodeError:
        raise ValueError("it is not a Paddle program (a ProgramDesc protobuf), or is cut short") from None
    if not any(block.ops for block in program.blocks):
        raise ValueError("it holds no operator, so it is not a Paddle program")
    usage.version, usage.table = _version(program.version.number)
    variables = [{item.name: item.type for item in block.variables} for block in program.blocks]
    for index, block in enumerate(program.blocks):
        scopes = [variables[parent] for parent in _ancestry(program.blocks, index)]
        for position, op in enumerate(block.ops):
            attributes = _Attributes((item.name, item) for item in op.attrs)
            if attributes["sub_block"].block >= len(variables):
                raise ValueError(f"it is cut short: the body of a {op.type} operator is missing")
            if op.type not in _NO_KERNEL:
                place = _source(attributes) or f"block {index}, op {position}{_result(op)}"
                usage.add(_call(op, attributes, scopes), place)


def _version(number: int) -> tuple[str, str]:
    """2.6.2 is stamped as 2006002, and a development build as 0."""
    major, minor = number // 10**6, number // 1000 % 1000
    version = f"{major}.{minor}.{number % 1000}"
    if not 0 <= number < 4_000_000:
        raise ValueError(f"its version is {version}, and xplace reads those of Paddle 3 and earlier")
    table = nearest_table(major, minor)
    return f"the file's version (Paddle {version})" if number else "a .pdmodel with no version", table


def _ancestry(blocks: Any, index: int) -> Iterator[int]:
    for _ in range(MAX_DEPTH + 1):
        yield index
        if index == 0:
            return
        index = blocks[index].parent
        if not 0 <= index < len(blocks):
            break
    raise ValueError(f"its blocks are damaged, or nested more than {MAX_DEPTH} deep")


def _on_cpu(attributes: _Attributes) -> bool:
    return bool(attributes["force_cpu"].flag or attributes["op_device"].text == b"cpu")


def _call(op: Any, attributes: _Attributes, scopes: list[dict[str, Any]]) -> Call:
    inputs = {}
    for slot in op.inputs:
        if slot.variables:
            name = slot.variables[0]
            inputs[_folded(slot.name)] = next((scope[name] for scope in scopes if name in scope), None)
    dtypes = {slot: dtype for slot, kind in inputs.items() if (dtype := _dtype(kind))}

    def read(source: str) -> str | None:
        if source.startswith("@"):
            return _DTYPES.get(attributes[source[1:]].integer) if source[1:] in attributes else None
        return dtypes.get(_folded(source))

    kind = op.type
    if kind == "tensor_array_to_tensor":  # it makes one of these operators, and runs it
        kind = "stack" if attributes["use_stack"].flag else "concat"
    rule = find_rule("legacy", kind) or Rule(kind, 1, ("X", "Input", "@dtype"))
    if kind.startswith(("elementwise_", "matmul", "kron")):  # these promote a real operand to complex
        rule = rule._replace(sources=())
    dtype = rule.dtype(read, dtypes.values())
    return saved_call(_kernel(kind, rule.kernel, attributes, inputs), dtype, kind, _on_cpu(attributes))


def _kernel(op: str, kernel: str, attributes: _Attributes, inputs: dict[str, Any]) -> str:
    """The choices that Paddle's `*_sig.cc` files make from an operator's attributes and inputs."""
    base = plain_name(kernel)
    first = inputs.get("x") or inputs.get("input")
    if base in _ON_ARRAYS and first is not None and first.HasField("array"):
        one_item = base == "slice" and attributes["decrease_axis"].integers
        return "slice_array_dense" if one_item else f"{base}_array"
    if op in _BY_INPUT and _folded(_BY_INPUT[op][0]) in inputs:
        return _BY_INPUT[op][1]
    if op in _BY_ATTRIBUTE and attributes[_BY_ATTRIBUTE[op][0]].integer:
        return _BY_ATTRIBUTE[op][1]
    if op.startswith("elementwise_") and "axis" in attributes and attributes["axis"].integer != -1:
        return f"{base}_raw"
    if op == "reduce_prod":
        return "prod" if attributes["reduce_all"].flag else "prod_infer"
    if op.startswith("reduce_") and attributes["reduce_all"].flag:
        return f"{base}_raw"
    return kernel


def _folded(slot: str) -> str:
    """The definitions write `rois_num` where a program has `RoisNum`."""
    return slot.replace("_", "").lower()


def _dtype(kind: Any) -> str | None:
    for field, value in kind.ListFields() if kind is not None else ():
        if field.name != "kind":
            return _DTYPES.get(getattr(value, "tensor", value).dtype)
    return None


def _result(op: Any) -> str:
    """Paddle names a result after its layer, as in `linear_3.tmp_0`."""
    return next((f" ({name})" for slot in op.outputs for name in slot.variables), "")


def _source(attributes: _Attributes) -> str:
    """The author's line if the file kept its call stacks, else the name scope."""
    for line in reversed(attributes["op_callstack"].texts):
        if (frame := _FRAME.match(line.decode(errors="replace"))) and not _LIBRARY.search(frame[1]):
            return f"{frame[1]}:{frame[2]}"
    scope: bytes = attributes["op_namescope"].text
    return scope.decode(errors="replace") if scope.strip(b"/") else ""
