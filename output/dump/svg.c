#include "output/dump/dump.h"
#include "output/flame.h"

struct error *dump_svg(const struct dump_job *job)
{
	SCOPED(call_tree) struct call_tree tree;
	call_tree_init(&tree);
	dump_collect_paths(job, FLAME_MAX_DEPTH, &tree);
	sink_text(job->sink, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	flame_print(job->reader, &tree, job->sink);
	return NULL;
}
