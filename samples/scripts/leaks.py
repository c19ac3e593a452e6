"""Finds allocations that are never freed, by call path: ptr-trace script -S leaks.py --record PROG

It sees the calls that traced code makes, so not what the C library allocates for itself.
"""

# uftrace-option: -A '^((m|c|re|aligned_)alloc|reallocarray|memalign|free|operator.(new|del).*)$'
# uftrace-option: -R '^((m|c|re|aligned_)alloc(array)?|memalign|strn?dup|operator.new.*)$@retval/p'

from __future__ import annotations

import collections
import math
from typing import Any, NamedTuple

# The arguments whose product is the size. That of a string's copy is not known.
SIZES: dict[str, list[int]] = {
    "malloc": [0], "calloc": [0, 1], "realloc": [1], "reallocarray": [1, 2], "aligned_alloc": [1],
    "memalign": [1], "operator new": [0], "operator new[]": [0], "strdup": [], "strndup": []}
MOVERS = {"realloc", "reallocarray"}
FREERS = {"free", "operator delete", "operator delete[]"}


class Block(NamedTuple):
    size: int
    path: tuple[str, ...]


stacks: dict[tuple[int, int], list[dict[str, Any]]] = collections.defaultdict(list)
blocks: dict[tuple[int, int], Block] = {}  # By process and address.
doubts: set[str] = set()


def stack_of(call: dict[str, Any]) -> list[dict[str, Any]]:
    return stacks[call.get("pid", 0), call["tid"]]


def uftrace_entry(call: dict[str, Any]) -> None:
    stack_of(call).append(call)
    # Another thread may be given the address before this call returns.
    if (call["name"] in FREERS or call["name"] in MOVERS) and "args" in call:
        call["released"] = blocks.pop((call.get("pid", 0), call["args"][0]), None)


def uftrace_exit(call: dict[str, Any]) -> None:
    stack = stack_of(call)
    entry = stack.pop() if stack else call
    name, pid, address = call["name"], call.get("pid", 0), call.get("retval")
    if name not in SIZES or "state" in call or "state" in entry:
        return
    arguments = entry.get("args", ())
    factors = [arguments[i] if i < len(arguments) else None for i in SIZES[name]]
    if not isinstance(address, int) or None in factors:
        doubts.add(f"{name} was recorded without its size or address; use --record")
        return
    size = math.prod(factor or 0 for factor in factors) if factors else 0
    if address:
        blocks[pid, address] = Block(size, (*(frame["name"] for frame in stack), name))
    elif size and entry.get("released"):  # It has failed, so the old block lives on.
        blocks[pid, arguments[0]] = entry["released"]


def uftrace_event(event: dict[str, Any]) -> None:
    if event["name"] == "lost":
        doubts.add("events were lost, so some of these may have been freed")


def uftrace_end() -> None:
    sizes = collections.defaultdict(list)
    for block in blocks.values():
        sizes[block.path].append(block.size)
    print(f"{'BYTES':>10} {'BLOCKS':>7}  NEVER FREED")
    for path in sorted(sizes, key=lambda path: (-sum(sizes[path]), path)):
        total = sum(sizes[path]) if SIZES[path[-1]] else "?"
        print(f"{total:>10} {len(sizes[path]):7}  {' > '.join(path)}")
    for doubt in sorted(doubts):
        print(f"note: {doubt}")
