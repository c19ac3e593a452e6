# `make install`, `make uninstall` and `make deb`. DESTDIR stages an installation.

prefix ?= /usr/local
PREFIX ?= $(prefix)
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/ptr-trace
BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/site-functions
FISH_COMPLETION_DIR ?= $(DATADIR)/fish/vendor_completions.d

# The program writes its commands' pages. A cross build leaves them out, unless MAN_WRITER names a
# ptr-trace that runs here.
MAN_WRITER ?= $(if $(filter $(MACHINE),$(call machine_of,$(MAKE_HOST))),$(BUILD)/ptr-trace)
MAN_BUILD ?= $(BUILD)/man

RELEASE_DATE := $(shell sed -n 's/.*RELEASE_DATE "\(.*\)"/\1/p' tracer/cli/version.h)
COMMAND_PAGES := $(shell sed -n 's/^\.BR ptr\\-trace\\-\([a-z]*\) (1)$$/ptr-trace-\1.1/p' \
	tools/packaging/ptr-trace.1.in)
MANUAL := $(wildcard README.md CONTRIBUTING.md LICENSE docs/*.md docs/*/*.md docs/*/*.png samples/scripts/*.py)

.PHONY: man install install-program uninstall deb
WRITTEN_PAGES := $(if $(MAN_WRITER),$(COMMAND_PAGES:%=$(MAN_BUILD)/%))
man: $(WRITTEN_PAGES)

$(MAN_BUILD)/ptr-trace-%.1: $(MAN_WRITER)
	@mkdir -p $(@D)
	@$< --man-page $* >$@.partial && mv $@.partial $@

install-program: all
	install -D -m 755 $(BUILD)/ptr-trace '$(DESTDIR)$(BINDIR)/ptr-trace'

install: install-program man
	install -d '$(DESTDIR)$(MANDIR)/man1'
	$(if $(WRITTEN_PAGES),install -m 644 -t '$(DESTDIR)$(MANDIR)/man1' $(WRITTEN_PAGES))
	sed 's|@VERSION@|$(VERSION)|; s|@DATE@|$(RELEASE_DATE)|; s|@DOCDIR@|$(DOCDIR)|' \
		tools/packaging/ptr-trace.1.in | install -m 644 /dev/stdin '$(DESTDIR)$(MANDIR)/man1/ptr-trace.1'
	install -D -m 644 tools/packaging/completions/ptr-trace.bash '$(DESTDIR)$(BASH_COMPLETION_DIR)/ptr-trace'
	install -D -m 644 tools/packaging/completions/ptr-trace.zsh '$(DESTDIR)$(ZSH_COMPLETION_DIR)/_ptr-trace'
	install -D -m 644 tools/packaging/completions/ptr-trace.fish '$(DESTDIR)$(FISH_COMPLETION_DIR)/ptr-trace.fish'
	@for file in $(MANUAL); do install -D -m 644 $$file '$(DESTDIR)$(DOCDIR)'/$$file || exit; done

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/ptr-trace' '$(DESTDIR)$(BASH_COMPLETION_DIR)/ptr-trace' \
		'$(DESTDIR)$(ZSH_COMPLETION_DIR)/_ptr-trace' '$(DESTDIR)$(FISH_COMPLETION_DIR)/ptr-trace.fish'
	@rm -f $(patsubst %,'$(DESTDIR)$(MANDIR)/man1/%',ptr-trace.1 $(COMMAND_PAGES)) \
		$(MANUAL:%='$(DESTDIR)$(DOCDIR)/%')
	@[ ! -d '$(DESTDIR)$(DOCDIR)' ] || find '$(DESTDIR)$(DOCDIR)' -type d -empty -delete

# The package goes to DEB_FOLDER.
DEB_FOLDER ?= $(BUILD)
deb: all man
	+tools/packaging/build-deb $(VERSION) $(RELEASE_DATE) '$(DEB_FOLDER)'
