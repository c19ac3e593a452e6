# Test targets, included by the top Makefile.

UNIT_SOURCES := $(wildcard tests/unit/*_test.c tests/unit/$(MACHINE)/*_test.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): %: %.o $(LIBRARY)
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

-include $(UNIT_TESTS:=.d)

# TESTS picks some by name: make test TESTS=attach/
.PHONY: test
test: all unit-tests
	@BUILD=$(BUILD) tests/run $(TESTS)

# The Python tests again, with each of these from conda-forge.
PYTHONS ?= 3.11 3.12 3.13 3.14
.PHONY: test-pythons
test-pythons: all
	@set -e; for version in $(PYTHONS); do \
		folder=$$(BUILD=$(BUILD) tools/conda-env python$$version python=$$version); \
		echo "Python $$version"; \
		BUILD=$(BUILD) PYTHON=$$folder/bin/python3 tests/run python/; \
	done

SANITIZER_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all

# gcc's UBSan ignores log_path beside ASan, and the tests need it to hear from the controller.
.PHONY: test-sanitized
test-sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CC=clang CFLAGS='$(SANITIZER_CFLAGS)' test

# OPTIONS goes to the script: make stress OPTIONS='--cycles 100 --seed 1'
.PHONY: stress sweep values
stress sweep values: all
	@BUILD=$(BUILD) tests/$@ $(OPTIONS)

# The page, the exports and the package in the programs that take them. Needs micromamba.
.PHONY: test-consumers
test-consumers: all
	@BUILD=$(BUILD) tests/consumers/fetch
	@BUILD=$(BUILD) tests/consumers/run $(TESTS)

include tests/fuzz/fuzz.mk tests/boards/boards.mk
