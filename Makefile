# `make` builds build/ptr-trace. docs/testing.md and docs/boards.md list the other targets.

VERSION := 0.2.0

# The packages come first, since this file asks the compiler and the libraries about themselves.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
NEEDS := $(OTHER_GOALS) $(and $(OTHER_GOALS),$(CROSS),CROSS=$(CROSS))
ifneq ($(shell tools/install-packages $(NEEDS) >&2 && echo installed),installed)
$(error some packages are missing)
endif
endif

# CROSS=arm64, armhf, riscv64, i386 or musl builds a static program from Debian's packages.
ifdef CROSS
CROSS_TOOLS := $(shell tools/boards/board $(CROSS) tools)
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
# The name of the back end for a triplet.
machine_of = $(patsubst i%86,i386,$(patsubst arm%,arm,$(firstword $(subst -, ,$(1)))))
MACHINE := $(call machine_of,$(shell $(CC) -dumpmachine))

IS_STATIC := $(filter-out 0,$(STATIC))

# The optional parts. Each is in if its library is found, unless it is set to 0.
finds = $(shell $(PKG_CONFIG) --exists $(1) && echo 1)
NCURSES ?= $(call finds,ncursesw)
LZMA ?= $(call finds,liblzma)
# libdebuginfod is loaded at run time, which a static program cannot do.
DEBUGINFOD ?= $(if $(IS_STATIC),0,1)
FEATURES := $(strip dwarf $(if $(filter 1,$(DEBUGINFOD)),debuginfod) fast \
	$(if $(filter 1,$(LZMA)),lzma) $(if $(filter 1,$(NCURSES)),tui) zstd)
has = $(filter $(1),$(FEATURES))
LEFT_OUT := $(if $(call has,debuginfod),symbols/without_debuginfod.c,symbols/debuginfod.c) \
	$(if $(call has,lzma),symbols/without_lzma.c,symbols/mini_debug_info.c) \
	$(if $(call has,tui),tracer/cli/without_tui.c,tracer/cli/tui.c output/tui/%)

PACKAGES := libdw libelf capstone libunwind-ptrace libunwind-generic libzstd zlib \
	$(if $(call has,lzma),liblzma) $(if $(call has,tui),ncursesw)
CAPSTONE := $(firstword $(subst ., ,$(shell $(PKG_CONFIG) --modversion capstone 2>/dev/null)) 0)
# Any C library but glibc needs argp-standalone.
ARGP = $(if $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -dM -E -include limits.h -x c /dev/null | \
	grep -w __GLIBC__),,-largp)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-unused-parameter $(if $(WERROR),-Werror)

ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPTR_TRACE_VERSION='"$(VERSION)"' -Itracer -I. \
	-DPTR_TRACE_MACHINE='"$(MACHINE)"' -DPTR_TRACE_FEATURES='"$(FEATURES)"' \
	-DPTR_TRACE_CAPSTONE=$(CAPSTONE) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
LIBS = $(shell $(PKG_CONFIG) $(if $(IS_STATIC),--static) --libs $(PACKAGES)) $(ARGP) -liberty -ldl \
	-lm $(LDLIBS)

SOURCES := $(filter-out $(LEFT_OUT),$(sort $(shell find tracer arch symbols output -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/tracer/cli/main.o
LIBRARY := $(BUILD)/libptr-trace.a

.PHONY: all clean static FORCE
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
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -MT '$$(BUILD)/$*.o' -c $< -o $@

# A change of features rebuilds what lists them, and with it the archive. Another capstone rebuilds
# what uses it.
$(BUILD)/features: FORCE
	@mkdir -p $(@D)
	@echo '$(FEATURES) $(CAPSTONE)' | cmp -s - $@ || echo '$(FEATURES) $(CAPSTONE)' >$@

$(addprefix $(BUILD)/,tracer/cli/parser.o arch/x86_64/decode.o arch/x86_64/moves.o): $(BUILD)/features

# These embed files that the compiler does not list as dependencies.
$(BUILD)/output/script/feed.o: output/script/driver.py
$(BUILD)/output/flame.o: output/flame.css output/flame.js
$(BUILD)/output/page/html.o: output/page/page.css $(wildcard output/page/*.js)

clean:
	rm -rf $(BUILD)

include tracer/source/source.mk tracer/helper/helper.mk tracer/resident/resident.mk
include samples/samples.mk
include tools/tools.mk
-include tests/tests.mk
-include $(OBJECTS:.o=.d)
