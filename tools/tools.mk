# The targets of tools/, included by the top Makefile.

.PHONY: bench deps
deps:
	@echo "The packages $(if $(OTHER_GOALS),for $(OTHER_GOALS),of tools/packages.txt) are installed"

# BASELINE names another build, to measure in the same run. OPTIONS goes to the script.
bench: all
	@BUILD=$(BUILD) tools/bench $(if $(BASELINE),--baseline='$(BASELINE)') $(OPTIONS)

include tools/lint.mk tools/packaging/packaging.mk
