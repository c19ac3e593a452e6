#include "cli/command_table.h"

#include "cli/commands.h"

const struct command commands[] = {
	{ "live",
	  run_live,
	  "Trace a program or a process, and print its calls (the default)",
	  "The word live may be left out. Options end at PROGRAM, and what follows it is the "
	  "program's own. The calls are printed once the program ends; with -p they are printed as "
	  "they happen, until Ctrl-C, --duration or the end of the process. A process runs on "
	  "after a detach, with its code as it was.\n"
	  "The trace is a temporary file unless -d names one. The exit status is the program's.",
	  { { "./prog", "Every call of the program" },
	    { "-a -F main -D 2 ./prog", "main and what it calls, with values" },
	    { "--lib libz -t 1ms ./prog", "Slow calls, inside a system library too" },
	    { "--fast --report ./prog", "Time by function, for millions of calls" },
	    { "-p PID --duration 5s", "Watch a running process for a while" } } },
	{ "record",
	  run_record,
	  "Trace into a file, for the commands below",
	  "The trace is one file that needs no other to be read, on any machine. The one before it "
	  "is kept as FILE.old. Filters given here make the recording cheaper and smaller; every "
	  "view takes them too.\n"
	  "Options end at PROGRAM. The exit status is the program's.",
	  { { "record ./prog", "Record into ptr-trace.data" },
	    { "record --fast -a ./prog", "With values, at far less cost a call" },
	    { "record -t 1ms -d slow.data ./prog", "Keep only the slow calls" },
	    { "record -p PID --duration 5s", "Attach, record, and detach" } } },
	{ "top",
	  run_top,
	  "A live table of functions; open one for its callers and slow calls",
	  "Each second it shows calls a second, the share of a processor in each function's own code, "
	  "its waiting, and its median and p99. Enter opens a function, whose probes are then raised, "
	  "and w saves the latest calls as a trace. It implies --summary and --max-overhead 5%. With no "
	  "terminal it prints a table each second. Leaving it in any way detaches.",
	  { { "top -p PID", "What is it doing now?" },
	    { "top -p PID --children", "With its workers" },
	    { "top -p PID --duration 5s", "For five seconds" } } },
	{ "stack",
	  run_stack,
	  "Where each thread of a running process is now",
	  "Each frame has its line, and its arguments where they survive. Equal stacks are grouped. A "
	  "thread that waits for a lock names it and its holder, and a ring of those is called a "
	  "deadlock. Nothing is planted, and the process is stopped only while its stacks are copied.",
	  { { "stack -p PID", "See why it is stuck" },
	    { "stack -p PID --children", "With its workers" },
	    { "stack -p PID --format=json", "For a script" } } },
	{ "replay",
	  run_replay,
	  "Calls in time order",
	  "Each line has a duration, a thread id and a call, indented by its depth. A frame that "
	  "did not return is marked unwound, suspended or unfinished, and one that was not entered "
	  "by a call is marked running or resumed.",
	  { { "replay -F main -D 2", "main and what it calls" },
	    { "replay -t 1ms", "Only calls of a millisecond or more" },
	    { "replay --fold", "A run of identical calls as one" },
	    { "replay -r 10ms~12ms -f +elapsed", "Two milliseconds of the trace" },
	    { "replay -d old.data --diff new.data", "Where two runs part" } } },
	{ "report",
	  run_report,
	  "Time and calls of each function",
	  "Total time includes what a function calls, and self time does not. A recursive "
	  "function's total counts its outermost calls only.",
	  { { "report -s self", "Where the time went" },
	    { "report -f call,median,p99,max", "How the length of a call varies" },
	    { "report --task", "Time by thread" },
	    { "report -d old.data --diff new.data", "What became slower" },
	    { "report --by caller", "A row for each function and caller" },
	    { "report --format=csv", "For a spreadsheet" } } },
	{ "slow",
	  run_slow,
	  "One function's slowest calls, and why they were slow",
	  "A histogram of its durations comes first. Each slow call has its values, its thread, the "
	  "range that replays it, and the path that took most of its time beyond a typical call's. A "
	  "call inside another of the same function counts as a part of that one.",
	  { { "slow main", "Where its time went" },
	    { "slow main -n 20 --on-cpu", "More calls, and without their waits" } } },
	{ "graph",
	  run_graph,
	  "The merged call tree, or one function's callers and callees",
	  "Calls with the same path are merged, over all threads. An only child lies straight below "
	  "its parent, and siblings lie on branches.",
	  { { "graph -D 4", "The top of the tree" },
	    { "graph main", "Who calls main, and what it calls" },
	    { "graph --task", "Which thread or process made which" } } },
	{ "profile",
	  run_profile,
	  "Exclusive, inclusive, thread, class and method tables, or a web page",
	  "The tables follow dmtracedump. A function's class is its C++ or Rust scope, or else its "
	  "source file or module. Like every view, it also reads an Android method trace.",
	  { { "profile", "The five tables" },
	    { "profile --html -o profile.html", "With a flame graph and a timeline" },
	    { "profile -d old.data --diff new.data", "What became slower" } } },
	{ "tui",
	  run_tui,
	  "Browse the graph, the report and the replay in the terminal",
	  "Enter folds, l goes down to the longest child and u goes up. r shows the report, g a "
	  "function's callers and callees, S its slow calls, t the replay and G the graph. / searches, and q quits.",
	  { { "tui", "Browse ptr-trace.data" }, { "tui -t 1ms", "Without the short calls" } } },
	{ "dump",
	  run_dump,
	  "Export: Perfetto, Firefox, flame graphs, pprof, callgrind, JSON",
	  "Timelines use the wall clock. The other formats have the same figures as report.",
	  { { "dump --chrome -o trace.json", "A timeline, for Perfetto or Chrome" },
	    { "dump --svg -o flame.svg", "A flame graph" },
	    { "dump --pprof -o trace.pprof", "For go tool pprof" },
	    { "dump --json -F main -D 2", "One call on each line" } } },
	{ "script",
	  run_script,
	  "Run a Python script, written for uftrace, at each call",
	  "The script may define uftrace_begin, uftrace_entry, uftrace_exit, uftrace_event and "
	  "uftrace_end. It runs in a python3 process of its own, so its errors harm no target.\n"
	  "It reads a recording, unless --record makes a new one first or -p names a process to "
	  "follow. Only then do the options for recording count, with those of the script's "
	  "`# uftrace-option:` lines.",
	  { { "script -S count.py", "Over ptr-trace.data" },
	    { "script -S count.py --record ./prog", "Record, and then run it" },
	    { "script -S count.py -p PID", "As the calls happen" } } },
	{ "info",
	  run_info,
	  "What was recorded, how, and what was left out",
	  "It names each function that could not be traced and why, counts lost events, and lists "
	  "the threads, the modules and any damage to the file.",
	  { { "info", "About ptr-trace.data" }, { "info -d old.data", "About another trace" } } },
	{ "list",
	  run_list,
	  "The functions that would be traced",
	  "Each row has an address, a size, a module, where the function was found, and its name. "
	  "The program is not run, and a process is not stopped.",
	  { { "list ./prog", "The default choice" },
	    { "list --lib libc -P '^str' ./prog", "Try a pattern" },
	    { "list -p PID", "In a running process" } } },
	{ 0 },
};
