#include "output/dump/edges.h"

static int compare_edges(const void *first, const void *second)
{
	// NO_CALLER wraps to 0 here and comes first.
	const struct call_edge *a = first, *b = second;
	return a->caller != b->caller ? COMPARE(a->caller + 1, b->caller + 1)
				      : COMPARE(a->callee, b->callee);
}

uint64_t edges_collect(const struct dump_job *job, struct summary *summary)
{
	summary_init(summary, job->reader, SUMMARY_EDGES);
	summary_collect(summary, job->walker);
	VEC_SORT(&summary->edges, compare_edges);
	size_t kept = 0;
	uint64_t total = 0;
	VEC_EACH(edge, &summary->edges) {
		struct call_edge *last = kept ? &summary->edges.items[kept - 1] : NULL;
		total += edge->caller == NO_CALLER ? edge->total : 0;
		edge->total = edge->callee_recursive ? 0 : edge->total;
		if (last && !compare_edges(last, edge)) {
			last->calls += edge->calls;
			last->total += edge->total;
		} else {
			summary->edges.items[kept++] = *edge;
		}
	}
	summary->edges.count = kept;
	return total;
}
