"""The fields of Paddle's `framework.proto` that an audit reads."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Message -> (field, number, type). A `*` marks a repeated field.
_MESSAGES = {
    "Program": [("blocks", 1, "*Block"), ("version", 4, "Version")],
    "Version": [("number", 1, "int64")],
    "Block": [("parent", 2, "int32"), ("variables", 3, "*Variable"), ("ops", 4, "*Op")],
    "Variable": [("name", 1, "string"), ("type", 2, "Type")],
    "Type": [
        ("kind", 1, "int32"),
        ("selected_rows", 2, "Tensor"),
        ("dense", 3, "Holder"),
        ("array", 4, "Holder"),
        ("sparse_coo", 11, "Tensor"),
        ("sparse_csr", 12, "Tensor"),
    ],
    "Holder": [("tensor", 1, "Tensor")],
    "Tensor": [("dtype", 1, "int32")],
    "Op": [("inputs", 1, "*Slot"), ("outputs", 2, "*Slot"), ("type", 3, "string"), ("attrs", 4, "*Attr")],
    "Slot": [("name", 1, "string"), ("variables", 2, "*string")],
    "Attr": [
        ("name", 1, "string"),
        ("integer", 3, "int32"),
        ("text", 5, "bytes"),
        ("integers", 6, "*int32"),
        ("texts", 8, "*bytes"),
        ("flag", 10, "bool"),
        ("block", 12, "int32"),
    ],
}


@cache
def program_class() -> Any:
    """The message class of a whole program. As proto3, so that a name that is not UTF-8 is a decode error."""
    file = descriptor_pb2.FileDescriptorProto(name="pdmodel.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, number, spec in fields:
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if spec.startswith("*") else field.LABEL_OPTIONAL
            if (kind := spec.removeprefix("*")) in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()  # its own, so as not to clash with an imported Paddle's
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Program"))
