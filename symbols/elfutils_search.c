/// The archives of elfutils 0.192 call these wrappers of tsearch(3), and leave them out. Only a
/// static link that lacks them takes this file.
#include <search.h>
#include <stddef.h>

struct search_tree {
	void *root;
};

typedef int (*comparison)(const void *, const void *);

void eu_search_tree_init(struct search_tree *tree);
void eu_search_tree_fini(struct search_tree *tree, void (*release)(void *));
void eu_tdestroy(struct search_tree *tree, void (*release)(void *));
void *eu_tsearch(const void *key, struct search_tree *tree, comparison compare);
void *eu_tfind(const void *key, struct search_tree *tree, comparison compare);
void *eu_tdelete(const void *key, struct search_tree *tree, comparison compare);

void eu_search_tree_init(struct search_tree *tree)
{
	tree->root = NULL;
}

void eu_search_tree_fini(struct search_tree *tree, void (*release)(void *))
{
	eu_tdestroy(tree, release);
}

void eu_tdestroy(struct search_tree *tree, void (*release)(void *))
{
	tdestroy(tree->root, release);
	tree->root = NULL;
}

void *eu_tsearch(const void *key, struct search_tree *tree, comparison compare)
{
	return tsearch(key, &tree->root, compare);
}

void *eu_tfind(const void *key, struct search_tree *tree, comparison compare)
{
	return tfind(key, &tree->root, compare);
}

void *eu_tdelete(const void *key, struct search_tree *tree, comparison compare)
{
	return tdelete(key, &tree->root, compare);
}
