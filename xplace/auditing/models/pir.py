"""Programs that Paddle 3 saves: PIR as JSON."""

import json
from typing import Any

from xplace.auditing.models.rules import MAX_DEPTH, Rule, find_rule
from xplace.auditing.usage import UNKNOWN_DTYPE, Usage, saved_call
from xplace.devices.tables import DTYPES

# Format version -> who writes it, and the nearest table.
_VERSIONS = {
    0: ("a development build of Paddle", "2026-04"),
    1: ("Paddle 3.0", "2025-01"),
    2: ("Paddle 3.1", "2025-01"),
    3: ("Paddle 3.2", "2026-04"),
    4: ("Paddle 3.3", "2026-04"),
}
_ELEMENTS = {f"0.t_{short}": name for name, short in DTYPES.items()} | {"0.t_ui8": "uint8"}
_CPU = 1  # phi::AllocationType
_BUILTIN, _PADDLE, _CONTROL, _CUSTOM = "0123"
NO_KERNEL = frozenset(
    "data feed fetch shadow_feed shadow_feed_tensors if while pylayer has_elements assert "  # noqa: SIM905
    "select_input select_output cuda_graph share_var".split()
)
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"
_REGIONS = {"1.if": ("then", "else"), "1.while": ("while body",)}


def read_pir(data: bytes, usage: Usage) -> None:
    try:
        document = json.loads(data)
    except ValueError as error:
        raise ValueError(f"it is not JSON, or is cut short ({error})") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise ValueError('it is JSON, but not a Paddle program: it has no "base_code" with the magic "pir"')
    version = header.get("version")
    if type(version) is not int or version not in _VERSIONS:
        raise ValueError(f"its PIR format version is {version!r}, and xplace reads 0 to {max(_VERSIONS)}")
    writer, usage.table = _VERSIONS[version]
    usage.version = f"the file's version (PIR {version}, {writer})"
    try:
        _Reader(usage).region(document["program"]["regions"][0], "", 0)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"its program is damaged ({type(error).__name__}: {error})") from None


class _Reader:
    def __init__(self, usage: Usage) -> None:
        self.usage = usage
        self.dtypes: dict[int, list[str]] = {0: []}  # by value id; 0 is an omitted input

    def region(self, region: Any, path: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        for block in region["blocks"]:
            for argument in [*block.get("args", ()), *block.get("kwargs", ())]:
                self.dtypes[argument["#"]] = _dtypes(argument["TT"])
            for index, op in enumerate(block["ops"]):
                self._op(op, f"{path}op {index}", depth)

    def _op(self, op: Any, place: str, depth: int) -> None:
        results = op.get("O", ())
        for result in [results] if isinstance(results, dict) else results:
            self.dtypes[result["%"]] = _dtypes(result.get("TT"))
        for index, region in enumerate(op.get("regions", ())):
            labels = _REGIONS.get(op["#"], ())
            self.region(region, f"{place} > {labels[index] if index < len(labels) else 'body'} > ", depth + 1)
        dialect, _, name = op["#"].partition(".")
        if dialect in ("p", _BUILTIN, _CONTROL) or (dialect == _PADDLE and name in NO_KERNEL):
            return
        attributes = {item["N"]: item["AT"].get("D") for item in op.get("A", ())}
        if "place" in attributes and dialect == _PADDLE and attributes["place"][0] == _CPU:
            return
        if dialect == _PADDLE:
            rule = find_rule("pir", name) or Rule(name.removesuffix("_"), 1, ("0", "@dtype"))
        else:  # no table has these, whatever they are called
            rule = Rule(f"custom_op.{name}" if dialect == _CUSTOM else op["#"], 1, ("0",))
        operands = [self._operand(operand["%"]) for operand in op.get("I", ())]

        def read(source: str) -> str | None:
            if source.startswith("@"):
                value = attributes.get(source[1:])
                return value if isinstance(value, str) and value in DTYPES else None
            if source == "out":
                return next(iter(self.dtypes[results[0]["%"]]), None)
            return next(iter(operands[int(source)]), None) if int(source) < len(operands) else None

        last_first = (dtype for operand in operands[: rule.inputs][::-1] for dtype in operand[::-1])
        call = saved_call(rule.kernel, rule.dtype(read, last_first))
        layer = attributes.get("struct_name")
        self.usage.add(call, layer if isinstance(layer, str) and layer.strip("/") else place)

    def _operand(self, value: int) -> list[str]:
        if value not in self.dtypes:
            raise LookupError(f"an op reads the value {value}, which no op defines")
        return self.dtypes[value]


def _dtypes(kind: Any) -> list[str]:
    """A tensor's dtype, or none. Of a list of tensors: each dtype once, then the last tensor's."""
    tensors = kind.get("D", ()) if kind and kind["#"] == "0.t_vec" else [kind]
    names = [_ELEMENTS.get(item["D"][0]["#"], UNKNOWN_DTYPE) for item in tensors if item and item.get("D")]
    return [*dict.fromkeys(names), *names[-1:]]
