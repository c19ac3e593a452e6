"""Writes trace files with known numbers, from docs/trace-format.md alone.

A script is a list of words, or a string of them. Time moves only when told.

    f{  f>{  f~{    enter f: called, running, resumed
    }  }!  }~  }?   leave: returned, unwound, suspended, unfinished
    +N  *N          let N microseconds pass: running, or stopped for the tracer
    f:N             call f for N microseconds
    #TID  #TID/PID  go on in that thread
    #gID/PID        go on in that goroutine
    sigN  lostN     a signal; lost events

`linux:schedule...` is a scheduler event, `sys_...` a system call and `usdt:...` a probe.
"""

import re
import struct
import zlib
from pathlib import Path

from .tracer import TRACE

START = 100 * 10**9
RECORDS, EVENTS, END = 1, 2, 5
LEAVE, ENTER, NOTE = range(3)

# Recursion, an unwound and an unfinished frame, a signal, two threads and a child process.
SAMPLE = """
    #10 main{ +10 app::parse{ +5 rec{ +2 rec{ +3 leaf:7 +1 } leaf:11 +4 } +6 app::fail{ +8 }! }!
    #11/10 work{ +20 leaf:9 util::leaf:13 sig14 +8 }
    #12/12 main>{ +3 leaf:4 +1 }
    #10 leaf:17 +3 exit{ +2 }? }?
"""

# Waits, a system call, a probe, and a goroutine whose id is also a thread's.
EVENTFUL = ["#5", "main{", "+1", "sys_read{", "+2", "linux:schedule:40", "}", "usdt:done:0", "f{",
            "linux:schedule (pre-empted):7", "}", "}", "#g5/5", "main.(*T).run:9"]

HOSTILE_NAMES = [
    'quo"te\\', "<script>alert(1)</script>", "</title></text>]]><img src=x onerror=alert(1)>",
    "semi;colon 42", "new\nline", "\x1b[31mred\x1b]0;title\x07", "bad\udcffutf", "=1+2", "a,b&lt;",
    "\u202eflip\x9b", "größe",
]


def uleb(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7f | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def text(string):
    return string.encode(errors="surrogateescape") + b"\0"


def record(kind, fields):
    return uleb(kind, len(fields)) + fields


def block(data):
    return uleb(len(data), len(data)) + data


def with_checksum(data):
    return data + struct.pack("<I", zlib.crc32(data))


def chunk(kind, payload, flags=0, thread=0, first=0, last=0):
    return with_checksum(struct.pack("<4sHHIIQQI", b"\xc7CHK", kind, flags, len(payload), thread,
                                     first, last, zlib.crc32(payload))) + payload


class Thread:
    def __init__(self, number, tid, pid, time):
        self.number, self.tid, self.pid = number, int(tid.lstrip("g")), int(pid)
        self.is_goroutine = tid.startswith("g")
        self.start = self.time = time
        self.stop = self.count = self.calls = self.lost = 0
        self.ops, self.times, self.extras = bytearray(), bytearray(), bytearray()

    def add(self, time, kind, how, *number):
        self.ops += uleb(kind | how << 2 | bool(self.stop) << 4, *number)
        self.times += uleb(time - self.time - self.stop)
        self.extras += uleb(self.stop) if self.stop else b""
        self.time, self.stop = time, 0
        self.count += 1
        self.calls += (kind, how) == (ENTER, 0)
        self.lost += number[0] if (kind, how) == (NOTE, 1) else 0

    def chunk(self):
        payload = uleb(0, self.count, self.calls, self.lost, self.start, 0, 0)
        payload += b"".join(map(block, [b"", self.ops, self.times, self.extras]))
        return chunk(EVENTS, payload, 1, self.number, self.start, self.time)


class Script:
    def __init__(self):
        self.time = START
        self.functions, self.threads = {}, {}
        self.thread = None

    def switch(self, tid, pid=None):
        if tid not in self.threads:
            self.threads[tid] = Thread(len(self.threads) + 1, tid, pid or tid, self.time)
        self.thread = self.threads[tid]

    def take(self, word):
        if word[0] == "#":
            return self.switch(*word[1:].split("/"))
        if not self.thread:
            self.switch("1")
        if re.fullmatch(r"[+*]\d+", word):
            self.time += int(word[1:]) * 1000
            self.thread.stop += int(word[1:]) * 1000 if word[0] == "*" else 0
        elif word[0] == "}":
            self.thread.add(self.time, LEAVE, ["}", "}!", "}~", "}?"].index(word))
        elif note := re.fullmatch(r"(sig|lost)(\d+)", word):
            self.thread.add(self.time, NOTE, int(note[1] == "lost"), int(note[2]))
        elif word.endswith("{"):
            name, how = re.fullmatch(r"(.*?)([>~]?){", word, re.S).groups()
            function = self.functions.setdefault(name, len(self.functions) + 1)
            self.thread.add(self.time, ENTER, ["", ">", "~"].index(how), function)
        else:
            name, length = word.rsplit(":", 1)
            function = self.functions.setdefault(name, len(self.functions) + 1)
            self.thread.add(self.time, ENTER, 0, function)
            self.time += int(length) * 1000
            self.thread.add(self.time, LEAVE, 0)


def kind_of(name):
    starts = ["linux:schedule", "sys_", "usdt:"]
    return next((kind for kind, start in enumerate(starts, 1) if name.startswith(start)), 0)


def store(words, path=TRACE, program="prog", thread_name=None):
    script = Script()
    for word in words.split() if isinstance(words, str) else words:
        script.take(word)
    threads = list(script.threads.values())
    records = [record(1, uleb(START)), record(2, text("command") + text(f"record {program}")),
               record(3, uleb(1) + text(program) + text(""))]
    records += [record(4, uleb(number, 1, 0x1000 + 16 * number, 16, 1) + text(name) + text("")
                       + uleb(kind_of(name), 0, 0))
                for name, number in script.functions.items()]
    for thread in threads:
        parent = 0 if thread is threads[0] else threads[0].tid
        name = thread_name or (program if thread.tid == thread.pid else "worker")
        if thread.is_goroutine:
            parent, name = 0, "goroutine"
        records += [record(6, uleb(thread.number, thread.pid, thread.tid, parent, thread.start)
                           + text(name) + uleb(thread.is_goroutine)),
                    record(8, uleb(thread.number, thread.time, thread.count))]
    Path(path).write_bytes(b"".join([
        with_checksum(b"PTRTRACE" + struct.pack("<I", 1)), chunk(RECORDS, block(b"".join(records))),
        *(thread.chunk() for thread in threads if thread.count),
        chunk(END, bytes(8), first=script.time, last=script.time)]))


def store_hostile():
    """Each hostile name is a function that takes 100 us. One names the program, and the thread."""
    store(["main{", *(f"{name}:100" for name in HOSTILE_NAMES), "}"],
          program='<b>"prog"\x1b[0m', thread_name="<img src=x onerror=alert(1)>\n\x1b[2J\"")
