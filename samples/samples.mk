# The sample programs, built with no flag that a tracer might want.

SAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard samples/*.c))

.PHONY: samples demo
samples: $(SAMPLES)

$(SAMPLES): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -pthread $(WARNINGS) $< -o $@

demo: all samples
	$(BUILD)/ptr-trace $(BUILD)/samples/calc '2*(3+4)'
