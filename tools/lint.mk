# `make lint` checks all code, tests included. `make format` rewrites the C and C++ files.

CODE_FOLDERS := $(wildcard tracer arch symbols output samples tools tests .ci)
C_FILES := $(sort $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.cc'))
scripts_of = $(shell grep -rlIE '\#!.*\b$(1)$$' $(CODE_FOLDERS))
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: format lint lint-format lint-tidy lint-scripts lint-warnings
lint: lint-format lint-scripts lint-warnings lint-tidy

format:
	clang-format -i $(C_FILES)

lint-format:
	@echo "clang-format"
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	shellcheck $(call scripts_of,(ba)?sh)
	flake8 tests tools output samples $(filter-out %.py,$(call scripts_of,python3))
	mypy --strict --cache-dir=$(BUILD)/mypy samples/compare-callgrind
	mypy --strict --cache-dir=$(BUILD)/mypy output/script/driver.py samples/scripts/*.py samples/*.py
	MYPYPATH=tests:tools mypy --strict --follow-imports=silent --allow-untyped-calls \
		--cache-dir=$(BUILD)/mypy $(addprefix tools/benchmarks/,baseline.py budget.py python.py truth.py)

lint-warnings:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/strict WERROR=1 all unit-tests samples

lint-tidy: $(TIDY_STAMPS)

TIDY_FLAGS = -std=gnu11 -Itests/e2e/programs $(ALL_CPPFLAGS)
# How far the analyser follows each function's paths. Its own 225000 takes about nine times as long.
TIDY_NODES ?= 10000

# A case in an architecture's folder is read with that architecture's headers.
$(BUILD)/tidy/tests/e2e/cases/aarch64/%: ALL_CPPFLAGS = -D_GNU_SOURCE --target=aarch64-linux-gnu
$(BUILD)/tidy/tests/e2e/cases/arm/%: ALL_CPPFLAGS = -D_GNU_SOURCE --target=arm-linux-gnueabihf
$(BUILD)/tidy/tests/e2e/cases/i386/%: ALL_CPPFLAGS = -D_GNU_SOURCE --target=i686-linux-gnu
$(BUILD)/tidy/tests/e2e/cases/riscv64/%: ALL_CPPFLAGS = -D_GNU_SOURCE --target=riscv64-linux-gnu

$(BUILD)/tidy/%.ok: % .clang-tidy tests/e2e/.clang-tidy
	@mkdir -p $(@D)
	@echo "TIDY $<"
	@clang $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- -fno-caret-diagnostics $(TIDY_FLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
	@touch $@

-include $(TIDY_STAMPS:.ok=.d)
