# `make` builds build/ptr-trace. README.md lists the other targets.

VERSION := 0.1.0

# CROSS=arm64, armhf, riscv64 or i386 builds a static program against Debian's packages.
ifdef CROSS
CROSS_TOOLS := $(shell tests/boards/board $(CROSS) tools)
ifeq ($(CROSS_TOOLS),)
$(error cannot set up the sysroot for $(CROSS))
endif
BUILD ?= build/$(CROSS)
CC := $(CROSS_TOOLS)/gcc
AR := $(CROSS_TOOLS)/ar
OBJCOPY := $(CROSS_TOOLS)/objcopy
PKG_CONFIG := $(CROSS_TOOLS)/pkg-config
STATIC ?= 1
endif

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
ifndef OBJCOPY
OBJCOPY := $(shell $(CC) -print-prog-name=objcopy)
endif
# The name of the back end for the compiler's target.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
MACHINE := $(patsubst i%86,i386,$(patsubst arm%,arm,$(MACHINE)))

PACKAGES := libdw libelf capstone libunwind-ptrace libunwind-generic libzstd liblzma ncursesw
IS_STATIC := $(filter-out 0,$(STATIC))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-unused-parameter $(if $(WERROR),-Werror)

# Expanded late, so that `make deps all` sees the packages that it has just installed.
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPTR_TRACE_VERSION='"$(VERSION)"' -Itracer -I. \
	-DPTR_TRACE_MACHINE='"$(MACHINE)"' \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
LIBS = $(shell $(PKG_CONFIG) $(if $(IS_STATIC),--static) --libs $(PACKAGES)) -liberty -ldl -lm

SOURCES := $(sort $(shell find tracer arch symbols output -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/tracer/cli/main.o
LIBRARY := $(BUILD)/libptr-trace.a

.PHONY: all clean static
all: $(BUILD)/ptr-trace

static:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/static STATIC=1 all

# Our archive comes last too, for symbols/elfutils_search.c.
$(BUILD)/ptr-trace: $(MAIN) $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) $(if $(IS_STATIC),-static $(LIBRARY)) -o $@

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
include tests/tests.mk tests/boards/boards.mk
-include $(OBJECTS:.o=.d)
