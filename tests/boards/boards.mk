# `make test-boards` builds for each board and runs the end-to-end tests under its kernel.
# BOARDS picks some boards, TESTS picks some tests, and QUICK=1 runs those of quick.txt.

BOARDS ?= arm64 armhf riscv64 i386

.PHONY: test-boards $(BOARDS:%=test-%)
test-boards: $(BOARDS:%=test-%)

$(BOARDS:%=test-%): test-%:
	@$(MAKE) --no-print-directory CROSS=$* BUILD=$(BUILD)/$* all
	@BUILD=$(BUILD)/$* tests/boards/board $(if $(QUICK),--quick) $* test $(TESTS)
