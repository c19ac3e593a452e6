# `make fuzz` runs each libFuzzer target for FUZZ_SECONDS. FUZZERS picks some: FUZZERS=trace

FUZZ_SECONDS ?= 600
FUZZERS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_PROGRAMS := $(FUZZERS:%=$(BUILD)/tests/fuzz/%_fuzz)

.PHONY: fuzz fuzz-programs
fuzz: all
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(SANITIZER_CFLAGS) -fsanitize=fuzzer-no-link' fuzz-programs
	@tests/fuzz/run $(BUILD) $(FUZZ_SECONDS) $(FUZZERS)

fuzz-programs: $(FUZZ_PROGRAMS)

$(FUZZ_PROGRAMS): %: %.o $(LIBRARY)
	@$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBS) -o $@

-include $(FUZZ_PROGRAMS:=.d)
