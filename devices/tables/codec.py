"""The table file: JSON with one row or kernel on each line, so that two versions diff well."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from xplace.devices.tables.facts import (
    ALIAS_OR_KERNEL_NAME,
    BACKENDS,
    DTYPES,
    LOOKUPS,
    NONE,
    ChipFacts,
    DTypeSet,
    Facts,
    Rows,
    in_order,
)
from xplace.devices.tables.table import Table

VERSION = 1
MAX_CHIPS = 64
_KEYS = ("xplace_table", "note", "source", "extends", "lookup", "lists_only", "chips", "aliases", "kernels")
_CHIP_KEYS = ("like", "native", "remove", "new_kernels", "list", "conditional")
_SPELLINGS = {spelling: name for name, short in DTYPES.items() for spelling in (name, short)}


def dumps(facts: Facts) -> str:
    """The file for facts read from Paddle."""

    def block(items: Mapping[str, str], indent: str) -> str:
        lines = ",\n".join(f"{indent} {json.dumps(key)}: {text}" for key, text in items.items())
        return f"{{\n{lines}\n{indent}}}" if items else "{}"

    def lines(items: Mapping[str, Any], indent: str) -> str:
        return block({key: json.dumps(items[key]) for key in sorted(items)}, indent)

    def spelled(rows: Rows) -> dict[str, str]:
        return {key: " ".join(DTYPES[name] for name in in_order(rows[key])) for key in sorted(rows)}

    def chip(facts: ChipFacts) -> str:
        guarded = {macro: lines(spelled(rows), "    ") for macro, rows in sorted(facts.conditional.items())}
        return block({"list": lines(spelled(facts.rows), "   "), "conditional": block(guarded, "   ")}, "  ")

    document = {
        "xplace_table": str(VERSION),
        "note": json.dumps(facts.note),
        "source": lines(facts.source, " "),
        "lookup": json.dumps(facts.lookup),
        "lists_only": json.dumps(facts.lists_only),
        "chips": block({name: chip(item) for name, item in facts.chips.items()}, " "),
        "aliases": lines(facts.aliases, " "),
        "kernels": lines({name: spelled(backends) for name, backends in facts.kernels.items()}, " "),
    }
    return block(document, "") + "\n"


def loads(data: bytes, base: Callable[[str | None], Facts]) -> Facts:
    """Check and read a file. `base` gives the facts of the table that it extends, or of the default."""
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is not JSON, or is cut short ({error}).") from None
    except RecursionError:
        raise ValueError("it is nested far deeper than a table, which has 5 levels.") from None
    if not isinstance(document, dict) or "xplace_table" not in document:
        raise ValueError(f'it lacks "xplace_table": {VERSION}, the format version.')
    if (version := document["xplace_table"]) != VERSION or version is True:
        raise ValueError(f"its format version is {version!r}, and this xplace reads version {VERSION}.")
    _check_keys(document, _KEYS, "the file")
    facts = _own_facts(document) if "kernels" in document else _borrowed_facts(document, base)
    names = Table("", "", facts)
    chips = dict(facts.chips) if "extends" in document else {}
    entries = _field(document, "chips", dict, {})
    if len(entries) > MAX_CHIPS:
        raise ValueError(f"it describes {len(entries)} chips, and the limit is {MAX_CHIPS}.")
    for name, entry in _without_repeats([(key.strip().lower(), entries[key]) for key in entries]).items():
        if not re.fullmatch(r"[a-z][a-z0-9_.-]*", name):
            raise ValueError(f"the chip name {name!r} must be a letter, then letters, digits, _, . or -.")
        chips[name] = _chip(name, entry, chips.get(name, ChipFacts()), names)
    if not chips:
        raise ValueError('it describes no chip under "chips".')
    source = _texts(_field(document, "source", dict, {}))
    return replace(facts, chips=chips, source=source, note=_field(document, "note", str, facts.note))


def _own_facts(document: dict[str, Any]) -> Facts:
    if "extends" in document:
        raise ValueError('a file has "extends" or "kernels", not both.')
    lookup = _field(document, "lookup", str, ALIAS_OR_KERNEL_NAME)
    if lookup not in LOOKUPS:
        raise ValueError(f'"lookup" is {lookup!r}, but must be {" or ".join(LOOKUPS)}.')
    kernels = {}
    for kernel, backends in _field(document, "kernels", dict, {}).items():
        _check_keys(backends, BACKENDS, f"the kernel {kernel!r}")
        kernels[kernel] = _rows(backends)
    return Facts(
        chips={},
        kernels=kernels,
        aliases=_texts(_field(document, "aliases", dict, {})),
        lookup=lookup,
        lists_only=_field(document, "lists_only", bool, False),
    )


def _borrowed_facts(document: dict[str, Any], base: Callable[[str | None], Facts]) -> Facts:
    """A small file takes kernel names, CPU kernels and view kernels from a shipped table."""
    for key in ("aliases", "lookup", "lists_only"):
        if key in document:
            raise ValueError(f'"{key}" belongs in a full table, one that has "kernels".')
    if "extends" in document:
        return base(_field(document, "extends", str, "").strip())
    facts = base(None)
    kernels = {kernel: facts.kernels.get(kernel, {}) for kernel in Table("", "", facts).kernels}
    return replace(facts, kernels=kernels, note="")


def _chip(name: str, entry: Any, chip: ChipFacts, names: Table) -> ChipFacts:
    _check_keys(entry, _CHIP_KEYS, f"the chip {name!r}")
    if "like" in entry:
        like = _field(entry, "like", str, "").strip().lower()
        if like not in names.chips:
            raise ValueError(
                f'"like" is {like!r}, but the base table has {", ".join(names.chips) or "no chip"}.'
            )
        chip = names.chips[like].facts
    conditional = _field(entry, "conditional", dict, {})
    return ChipFacts(
        rows={**chip.rows, **_rows(_field(entry, "list", dict, {}))},
        conditional={**chip.conditional, **{m: _rows(_field(conditional, m, dict, {})) for m in conditional}},
        added=_by_row(entry, ("native", "new_kernels"), names),
        removed=_by_row(entry, ("remove",), names),
    )


def _by_row(entry: dict[str, Any], keys: Collection[str], names: Table) -> dict[str, DTypeSet]:
    """A user's kernels under their row names. A misspelt one would change nothing, so it is refused."""
    rows: dict[str, DTypeSet] = {}
    for key in keys:
        for name, dtypes in _rows(_field(entry, key, dict, {})).items():
            kernel = names.resolve(name.strip().lower())
            if kernel is None and key != "new_kernels":
                raise ValueError(
                    f'"{key}" names {name!r}, which is not a kernel of the base table.{names.suggest(name)} '
                    'A kernel that Paddle lacks goes under "new_kernels".'
                )
            row = names.row_of(kernel or name.strip())
            rows[row] = rows.get(row, NONE) | dtypes
    return rows


def _texts(entries: dict[str, Any]) -> dict[str, str]:
    return {key: _field(entries, key, str, "") for key in entries}


def _rows(entries: dict[str, Any]) -> dict[str, DTypeSet]:
    rows = {}
    for name, value in entries.items():
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = " ".join(value)
        if not isinstance(value, str):
            raise ValueError(f'{name!r} must have a list of dtypes, such as ["float16", "float32"].')
        try:
            rows[name] = _dtypes(value)
        except KeyError as error:
            raise ValueError(f"{name!r} has the dtype {error}. The dtypes are {', '.join(DTYPES)}.") from None
    return rows


@lru_cache(maxsize=1024)  # thousands of entries share a few hundred spellings
def _dtypes(text: str) -> DTypeSet:
    return frozenset(_SPELLINGS[word] for word in text.lower().replace(",", " ").split())


def _field(owner: dict[str, Any], key: str, kind: type, default: Any) -> Any:
    value = owner.get(key, default)
    if not isinstance(value, kind):
        expected = {dict: "an object", str: "a string", bool: "true or false"}[kind]
        raise ValueError(f"{key!r} must be {expected}.")
    return value


def _check_keys(entry: Any, allowed: Collection[str], what: str) -> None:
    if not isinstance(entry, dict):
        raise ValueError(f"{what} must be an object with keys from {', '.join(allowed)}.")
    for key in entry:
        if key not in allowed:
            raise ValueError(f"{what} has the key {key!r}. The keys are {', '.join(allowed)}.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of a repeated key, which would drop a user's line unannounced."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is repeated.")
    return entries
