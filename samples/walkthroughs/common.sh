#!/bin/bash
# What the walk-throughs share. Each works in BUILD/walkthroughs/NAME, with ptr-trace on its PATH.
set -eu

samples=$(realpath "$(dirname "$0")/..")
build=$(cd "$samples/.." && realpath -m "${BUILD:-build}")
PATH=$build:$PATH
mkdir -p "$build/walkthroughs/$(basename "$0")"
cd "$build/walkthroughs/$(basename "$0")"

fail() {
	echo "$0: $*" >&2
	exit 1
}

# Prints a command and runs it. Its output and messages are also left in the file `shown`.
show() {
	printf '\n$ %s\n' "$1"
	eval "$1" </dev/null 2>&1 | tee shown
	[ "${PIPESTATUS[0]}" -eq 0 ] || fail "that command failed"
}

# Fails unless each extended regular expression matches a line of the last output.
expect() {
	local pattern
	for pattern; do
		grep -qE -- "$pattern" shown || fail "no line above matches '$pattern'"
	done
}
