"""Counts the calls of each function: ptr-trace script -S count.py"""

from __future__ import annotations

import collections
from typing import Any

calls: collections.Counter[str] = collections.Counter()


def uftrace_entry(call: dict[str, Any]) -> None:
    # A frame that was already running, or is resumed, is no call.
    if "state" not in call:
        calls[call["name"]] += 1


def uftrace_end() -> None:
    for name, count in calls.most_common():
        print(f"{count:10}  {name}")
    print(f"{sum(calls.values()):10}  in all")
