"""Finds allocations that are never freed, by call path: ptr-trace script -S leaks.py --record PROG

It sees the calls that traced code makes, so not what a system library allocates or frees.
"""

# uftrace-option: -A '^((m|c|re|v|pv|aligned_)alloc|reallocarray|(posix_)?memalign)$@arg1,arg2,arg3'
# uftrace-option: -R '^((m|c|re|v|pv|aligned_)alloc|reallocarray|memalign)$@retval/p'
# uftrace-option: -A '^operator.new@arg1/u,arg2/p' -R '^operator.new@retval/p'
# uftrace-option: -A '^(free|free_(aligned_)?sized|operator.delete.*)$@arg1/p'
# uftrace-option: -R '^((__)?strn?dup|wcsdup|canonicalize_file_name|get_current_dir_name)$@retval/p'
# uftrace-option: -A '^(realpath|getcwd)$@arg1/p,arg2/p' -R '^(realpath|getcwd)$@retval/p'
# uftrace-option: -R '^(posix_memalign|v?asprintf|__v?asprintf_chk)$@retval/d32,*arg1/p'
# uftrace-option: -A '^(getline|(__)?getdelim)$@*arg1/p'
# uftrace-option: -R '^(getline|(__)?getdelim)$@*arg1/p,*arg2/u'

from __future__ import annotations

import collections
import math
from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple

Call = Dict[str, Any]
Gift = Tuple[int, Optional[int]]  # A block's address, or 0 for none, and its size if that is known.

allocating_forms: set[int] = set()  # Of `new`, by address.


def sized(*factors: int) -> Callable[[Call, Call], Gift]:
    """The result is the block, and its size is the product of these arguments."""
    return lambda entry, end: (end["retval"], math.prod(entry["args"][i] for i in factors))


def unsized(entry: Call, end: Call) -> Gift:
    return end["retval"], None


def unless_given(buffer: int) -> Callable[[Call, Call], Gift]:
    return lambda entry, end: (0 if entry["args"][buffer] else end["retval"], None)


def new(entry: Call, end: Call) -> Gift:
    """The form that only places an object has the same name, and always returns its argument."""
    if end["retval"] not in entry["args"][1:]:
        allocating_forms.add(entry["address"])
    return end["retval"] if entry["address"] in allocating_forms else 0, entry["args"][0]


def aligned(entry: Call, end: Call) -> Gift:
    return 0 if end["retval"] else end["args"][0], entry["args"][2]


def printed(entry: Call, end: Call) -> Gift:
    return 0 if end["retval"] < 0 else end["args"][0], end["retval"] + 1


def line(entry: Call, end: Call) -> Gift:
    return end["args"][0], end["args"][1]


ALLOCATORS = {name: rule for names, rule in [
    ("malloc,valloc,pvalloc", sized(0)),
    ("operator new,operator new[]", new),
    ("realloc,aligned_alloc,memalign", sized(1)),
    ("calloc", sized(0, 1)),
    ("reallocarray", sized(1, 2)),
    ("posix_memalign", aligned),
    ("strdup,strndup,__strdup,__strndup,wcsdup", unsized),
    ("canonicalize_file_name,get_current_dir_name", unsized),
    ("getcwd", unless_given(0)),
    ("realpath", unless_given(1)),
    ("asprintf,vasprintf,__asprintf_chk,__vasprintf_chk", printed),
    ("getline,getdelim,__getdelim", line),
] for name in names.split(",")}

# Each takes the block that is its first recorded value.
MOVERS = {"realloc", "reallocarray", "getline", "getdelim", "__getdelim"}
FREERS = {"free", "free_sized", "free_aligned_sized", "operator delete", "operator delete[]"}


class Block(NamedTuple):
    size: int | None
    path: tuple[str, ...]


stacks: dict[tuple[int, int], list[Call]] = collections.defaultdict(list)
blocks: dict[tuple[int, int], Block] = {}  # By process and address.
doubts: set[str] = set()


def stack_of(call: Call) -> list[Call]:
    return stacks[call.get("pid", 0), call["tid"]]


def uftrace_entry(call: Call) -> None:
    stack_of(call).append(call)
    # Another thread may be given the address before this call returns.
    if (call["name"] in FREERS or call["name"] in MOVERS) and "args" in call:
        call["released"] = blocks.pop((call.get("pid", 0), call["args"][0]), None)


def uftrace_exit(call: Call) -> None:
    stack = stack_of(call)
    entry = stack.pop() if stack else call
    name, pid = call["name"], call.get("pid", 0)
    if name not in ALLOCATORS or "state" in call or "state" in entry:
        return
    try:
        address, size = ALLOCATORS[name](entry, call)
        address = int(address)
    except (LookupError, TypeError, ValueError):
        doubts.add(f"{name} was recorded without its size or address; use --record")
        return
    old = entry.get("released")
    # A realloc that has failed leaves the old block, as does a line that has fitted.
    if old and (address == entry["args"][0] and size == old.size or size and not address):
        blocks[pid, entry["args"][0]] = old
    elif address:
        blocks[pid, address] = Block(size, (*(frame["name"] for frame in stack), name))


def uftrace_event(event: dict[str, Any]) -> None:
    if event["name"] == "lost":
        doubts.add("events were lost, so some of these may have been freed")


def uftrace_end() -> None:
    sizes = collections.defaultdict(list)
    for block in blocks.values():
        sizes[block.path].append(block.size)
    print(f"{'BYTES':>10} {'BLOCKS':>7}  NEVER FREED")
    totals = {path: sum(size or 0 for size in sizes[path]) for path in sizes}
    for path in sorted(sizes, key=lambda path: (-totals[path], path)):
        total = "?" if None in sizes[path] else totals[path]
        print(f"{total:>10} {len(sizes[path]):7}  {' > '.join(path)}")
    for doubt in sorted(doubts):
        print(f"note: {doubt}")
