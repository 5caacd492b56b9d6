"""Small Paddle programs, written without Paddle."""

import itertools
import json
from pathlib import Path

from xplace.auditing.models.schema import program_class

SAMPLES = Path(__file__).with_name("models")  # see export_models.py
_ids = itertools.count(1)


def tensor(element):
    return {"#": "0.t_dtensor", "D": [{"#": f"0.t_{element}"}, [2], "NCHW", [], 0]}


def op(name, *inputs, result="f32", regions=(), **attributes):
    """A PIR op. Each input is an earlier op, or None for one that is omitted."""
    return {
        "#": name if "." in name else f"1.{name}",
        "I": [{"%": source["O"][0]["%"] if source else 0} for source in inputs],
        "O": [{"%": next(_ids), "TT": tensor(result) if isinstance(result, str) else result}],
        "A": [{"N": key, "AT": {"D": value}} for key, value in attributes.items()],
        "regions": [{"blocks": [{"ops": ops}]} for ops in regions],
    }


def data(element):
    return op("data", result=element)


def write_pir(folder, ops, version=4):
    document = {
        "base_code": {"magic": "pir", "version": version},
        "program": {"regions": [{"blocks": [{"ops": ops}]}]},
    }
    (path := folder / "model.json").write_text(json.dumps(document))
    return path


def write_pdmodel(folder, ops, variables, version=2_006_002, parents=(-1,)):
    """Each op is (type, {slot: variable}, {attribute: fields}), in the last block. A variable is a dtype."""
    program = program_class()(version={"number": version}, blocks=[{"parent": parent} for parent in parents])
    for name, code in variables.items():
        program.blocks[0].variables.add(name=name, type={"kind": 7, "dense": {"tensor": {"dtype": code}}})
    for kind, inputs, attributes in ops:
        program.blocks[-1].ops.add(
            type=kind,
            inputs=[{"name": slot, "variables": [name]} for slot, name in inputs.items()],
            attrs=[{"name": name, **fields} for name, fields in attributes.items()],
        )
    (path := folder / "model.pdmodel").write_bytes(program.SerializeToString())
    return path
