"""Seeded damage for the tests of file readers."""

import json

_VALUES = [None, True, 0, -1, 2**70, 0.5, "", "x", "f32", "\x1b[2J", "\ud800", [], [[]], [1], {}, {"x": {}}]


def mutated_bytes(data, rng):
    """Cut the data short, or change, drop or repeat a few bytes of it."""
    start = rng.randrange(len(data))
    stop = start + rng.choice([1, 1, 2, 8, 64])
    middle = rng.choice([None, b"", rng.randbytes(stop - start), data[start:stop] * 2, b"0"])
    return data[:start] if middle is None else data[:start] + middle + data[stop:]


def mutated_json(document, rng):
    """Drop one value of a document, or put another in its place. The result is still JSON."""
    document = json.loads(json.dumps(document))
    slots = list(_slots(document))
    owner, key = rng.choice(slots)
    other, other_key = rng.choice(slots)
    match rng.randrange(4):
        case 0:
            del owner[key]
        case 1:
            owner[key] = json.loads(json.dumps(other[other_key]))
        case _:
            owner[key] = rng.choice(_VALUES)
    return json.dumps(document).encode()


def _slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])
