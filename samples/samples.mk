# The sample programs, built with no flag for tracing. -g gives `ptr-trace -a` their types.

SAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard samples/*.c))

.PHONY: samples demo
samples: $(SAMPLES)

$(SAMPLES): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -g -pthread $(WARNINGS) $< -o $@

demo: all samples
	$(BUILD)/ptr-trace $(BUILD)/samples/calc '2*(3+4)'

# WALKTHROUGHS picks some by name: make walkthroughs WALKTHROUGHS=server
WALKTHROUGHS ?= $(filter-out %.sh,$(notdir $(wildcard samples/walkthroughs/*)))

.PHONY: walkthroughs
walkthroughs: all
	@for name in $(WALKTHROUGHS); do \
		printf '\n== %s\n' $$name; BUILD=$(BUILD) samples/walkthroughs/$$name || exit; \
	done
