"""Reads a replay back into a tree, checking its layout on the way.

Tests compare trees as outlines: `main { parse[unwound] { fail[unwound] } <SIGALRM> recover }`.
"""

import collections
import dataclasses
import re

MAX_INDENTED_LEVEL = 256

THREAD_COLUMN = re.compile(r"[^|]*\[ *(\d+)\] \| (.*)")
# Since glibc 2.38, strtol and its kin are linked under other names.
CALL = re.compile(r"(?:__isoc23_)?(.+)\(\)(;| \{)(?: /\* (.+) \*/)?")
CLOSING = re.compile(r"\} /\* (?:__isoc23_)?(.+?)(?:: (unwound|suspended|unfinished))? \*/")
EVENT = re.compile(r"/\* (?:signal )?(.+) \*/")
UNNAMED = re.compile(r"sub_[0-9a-f]+")


@dataclasses.dataclass(slots=True)
class Node:
    name: str  # An event's is in angle brackets.
    notes: list = dataclasses.field(default_factory=list)
    children: list = dataclasses.field(default_factory=list)

    def __repr__(self):
        return outline([self])[:300]

    @property
    def is_call(self):
        return self.name[0] != "<" and not {"running", "resumed"}.intersection(self.notes)


def walk(nodes):
    """Yields each node in order of entry, with its depth. Stacks may be too deep to recurse."""
    pending = [(node, 0) for node in reversed(nodes)]
    while pending:
        node, depth = pending.pop()
        yield node, depth
        pending += [(child, depth + 1) for child in reversed(node.children)]


def outline(nodes):
    """The tree on one line, with `sub` for each sub_HEX."""
    words, open_braces = [], 0
    for node, depth in walk(nodes):
        words += "}" * (open_braces - depth)
        name = "sub" if UNNAMED.fullmatch(node.name) else node.name
        words.append(f"{name}[{','.join(node.notes)}]" if node.notes else name)
        words += "{" * bool(node.children)
        open_braces = depth + bool(node.children)
    return " ".join(words + ["}"] * open_braces)


class Tree:
    """The calls of each thread, from a replay with a thread column."""

    def __init__(self, text):
        self.threads = {}  # Top-level nodes by thread id, in order of first appearance.
        stacks = collections.defaultdict(list)
        for line in text.split("\n"):
            if found := THREAD_COLUMN.fullmatch(line):
                tid = int(found[1])
                if found[2].strip():
                    self._add(found[2], self.threads.setdefault(tid, []), stacks[tid])
            else:
                assert not line.strip() or line.startswith("#"), f"no line of a replay: {line!r}"
        unclosed = [node.name for stack in stacks.values() for node in stack]
        assert not unclosed, f"braces left open: {unclosed[:10]}"

    @staticmethod
    def _add(line, roots, stack):
        text = line.lstrip(" ")
        if found := CLOSING.fullmatch(text):
            assert stack and stack[-1].name == found[1], f"{text!r} closes no open frame"
            stack.pop().notes += filter(None, [found[2]])
            level = len(stack)
        else:
            level = len(stack)
            siblings = stack[-1].children if stack else roots
            if found := EVENT.fullmatch(text):
                siblings.append(Node(f"<{found[1]}>"))
            else:
                found = CALL.fullmatch(text)
                assert found, f"no call, closing brace or event: {text!r}"
                siblings.append(Node(found[1], found[3].split(", ") if found[3] else []))
                if found[2] != ";":
                    stack.append(siblings[-1])
        assert len(line) - len(text) == 2 * min(level, MAX_INDENTED_LEVEL), \
            f"wrong indentation for level {level}: {line!r}"

    def __repr__(self):
        return self.outline()[:1500]

    def outline(self):
        """All threads, with `|` between them."""
        return " | ".join(outline(roots) for roots in self.threads.values())

    def nodes(self):
        return (node for roots in self.threads.values() for node, _ in walk(roots))

    def find(self, name):
        return [node for node in self.nodes() if node.name == name]

    def counts(self):
        return collections.Counter(node.name for node in self.nodes() if node.is_call)

    def depth(self):
        return max(depth + 1 for roots in self.threads.values() for _, depth in walk(roots))
