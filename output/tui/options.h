/// What the command line says of the tui's screens.
#pragma once

#include "output/graph.h"
#include "output/line.h"
#include "output/report.h"

#define DEFAULT_TUI_GRAPH_FIELDS (GRAPH_TOTAL | GRAPH_SELF)

struct tui_options {
	struct line_style style;
	unsigned graph_fields; ///< enum graph_field
	struct report_options report;
	bool starts_in_report;
};
