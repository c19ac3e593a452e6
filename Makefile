# `make` builds build/ptr-trace. README.md lists the other targets.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

PACKAGES := libdw libelf capstone libunwind-ptrace libunwind-generic libzstd liblzma ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-unused-parameter $(if $(WERROR),-Werror)

# Expanded late, so that `make deps all` sees the packages that it has just installed.
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPTR_TRACE_VERSION='"$(VERSION)"' -Itracer -I. \
	-DPTR_TRACE_MACHINE='"$(MACHINE)"' \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -ldl -lm

SOURCES := $(sort $(shell find tracer arch symbols output -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/tracer/cli/main.o
LIBRARY := $(BUILD)/libptr-trace.a

.PHONY: all clean
all: $(BUILD)/ptr-trace

$(BUILD)/ptr-trace: $(MAIN) $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(LIBRARY): $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

# These embed files that the compiler does not list as dependencies.
$(BUILD)/output/flame.o: output/flame.js
$(BUILD)/output/profile/html.o: output/profile/page.css output/profile/page.js

clean:
	rm -rf $(BUILD)

include tracer/helper/helper.mk
include tests/tests.mk
-include $(OBJECTS:.o=.d)
