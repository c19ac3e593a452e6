/// C++ names. The simple style comes from libiberty's parse tree, since in printed text `<` and
/// `(` may be brackets, operators or parts of an expression.
#include "symbols/demangle_private.h"
#include "symbols/libiberty_api.h"

#include <stdlib.h>
#include <string.h>

enum {
	PRINT_OPTIONS = DMGL_PARAMS | DMGL_ANSI,
	MAX_NODES = 100000, ///< Counting a shared one each time that it is reached.
	MAX_DEPTH = 512,
	MAX_UNMEASURED = 160,
};

#define LEFT(node) ((node)->u.s_binary.left)
#define RIGHT(node) ((node)->u.s_binary.right)

/// Whether the tree is small once its back-references are expanded. libiberty searches it in
/// places without printing, so a limit on the text does not bound the time.
static bool is_small(const struct demangle_component *node, size_t *budget, unsigned depth)
{
	if (!node)
		return true;
	if (!*budget || depth > MAX_DEPTH)
		return false;
	--*budget;
	switch (node->type) {
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE:
	case DEMANGLE_COMPONENT_TEMPLATE_ARGLIST:
	case DEMANGLE_COMPONENT_ARGLIST:
	case DEMANGLE_COMPONENT_FUNCTION_TYPE:
	case DEMANGLE_COMPONENT_ARRAY_TYPE:
	case DEMANGLE_COMPONENT_PTRMEM_TYPE:
	case DEMANGLE_COMPONENT_VECTOR_TYPE:
	case DEMANGLE_COMPONENT_VENDOR_TYPE_QUAL:
	case DEMANGLE_COMPONENT_CONSTRUCTION_VTABLE:
	case DEMANGLE_COMPONENT_INITIALIZER_LIST:
	case DEMANGLE_COMPONENT_UNARY:
	case DEMANGLE_COMPONENT_BINARY:
	case DEMANGLE_COMPONENT_BINARY_ARGS:
	case DEMANGLE_COMPONENT_TRINARY:
	case DEMANGLE_COMPONENT_TRINARY_ARG1:
	case DEMANGLE_COMPONENT_TRINARY_ARG2:
	case DEMANGLE_COMPONENT_LITERAL:
	case DEMANGLE_COMPONENT_LITERAL_NEG:
	case DEMANGLE_COMPONENT_CLONE:
	case DEMANGLE_COMPONENT_POINTER:
	case DEMANGLE_COMPONENT_REFERENCE:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
	case DEMANGLE_COMPONENT_CONST:
	case DEMANGLE_COMPONENT_VOLATILE:
	case DEMANGLE_COMPONENT_RESTRICT:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
	case DEMANGLE_COMPONENT_COMPLEX:
	case DEMANGLE_COMPONENT_IMAGINARY:
	case DEMANGLE_COMPONENT_PACK_EXPANSION:
	case DEMANGLE_COMPONENT_DECLTYPE:
	case DEMANGLE_COMPONENT_CAST:
	case DEMANGLE_COMPONENT_CONVERSION:
	case DEMANGLE_COMPONENT_THUNK:
	case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
	case DEMANGLE_COMPONENT_COVARIANT_THUNK:
	case DEMANGLE_COMPONENT_VTABLE:
	case DEMANGLE_COMPONENT_TYPEINFO:
	case DEMANGLE_COMPONENT_TYPEINFO_NAME:
	case DEMANGLE_COMPONENT_GUARD:
		return is_small(LEFT(node), budget, depth + 1) &&
		       is_small(RIGHT(node), budget, depth + 1);
	default:
		return true;
	}
}

static bool print_full(struct demangle_component *node, int options, struct buffer *out)
{
	size_t budget = MAX_NODES;
	if (!is_small(node, &budget, 0))
		return false;
	struct bounded_text bounded = { .text = out };
	if (setjmp(bounded.too_long))
		return false;
	return cplus_demangle_print_callback(options, node, bounded_text_append, &bounded);
}

static bool print_simple(struct demangle_component *node, struct buffer *out, unsigned depth);

static bool print_between(const char *before, struct demangle_component *node, const char *after,
			  struct buffer *out, unsigned depth)
{
	buffer_append_text(out, before);
	bool printed = print_simple(node, out, depth);
	buffer_append_text(out, after);
	return printed;
}

static bool is_anonymous_namespace(const struct demangle_component *node)
{
	static const char name[] = "(anonymous namespace)";
	return node->type == DEMANGLE_COMPONENT_NAME && node->u.s_name.len == sizeof(name) - 1 &&
	       !memcmp(node->u.s_name.s, name, sizeof(name) - 1);
}

/// Anonymous namespaces are left out, as they are when the function is called.
static bool print_scoped(struct demangle_component *node, struct buffer *out, unsigned depth)
{
	if (is_anonymous_namespace(LEFT(node)))
		return print_simple(RIGHT(node), out, depth);
	if (is_anonymous_namespace(RIGHT(node)))
		return print_simple(LEFT(node), out, depth);
	return print_simple(LEFT(node), out, depth) &&
	       print_between("::", RIGHT(node), "", out, depth);
}

/// An abbreviation such as `Ss` stands for a name with its template arguments.
static void print_abbreviation(const struct demangle_component *node, struct buffer *out)
{
	const char *text = node->u.s_string.string;
	size_t length = (size_t)node->u.s_string.len;
	const char *arguments = memchr(text, '<', length);
	buffer_append(out, text, arguments ? (size_t)(arguments - text) : length);
}

/// libiberty names a constructor after the last name that it read, which for an inherited or
/// unnamed one is not the class. The class is the scope that has just been printed.
static bool print_class_again(struct buffer *out, const char *prefix)
{
	if (out->size < 3)
		return false;
	size_t end = out->size - 2, start = end;
	while (start && out->bytes[start - 1] != ':')
		start--;
	SCOPED(heap) char *name = text_copy_n((const char *)out->bytes + start, end - start);
	buffer_append_text(out, prefix);
	buffer_append_text(out, name);
	return true;
}

static bool print_simple(struct demangle_component *node, struct buffer *out, unsigned depth)
{
	if (!node || ++depth > MAX_DEPTH || out->size > MAX_NODES)
		return false;
	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
		buffer_append(out, node->u.s_name.s, (size_t)node->u.s_name.len);
		return true;
	case DEMANGLE_COMPONENT_SUB_STD:
		print_abbreviation(node, out);
		return true;
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
		return print_scoped(node, out, depth);
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE:
	case DEMANGLE_COMPONENT_TAGGED_NAME:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
	case DEMANGLE_COMPONENT_RESTRICT_THIS:
	case DEMANGLE_COMPONENT_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
		return print_simple(LEFT(node), out, depth);
	case DEMANGLE_COMPONENT_CTOR:
		return print_class_again(out, "");
	case DEMANGLE_COMPONENT_DTOR:
		return print_class_again(out, "~");
	case DEMANGLE_COMPONENT_LAMBDA:
		buffer_printf(out, "$_%d", node->u.s_unary_num.num);
		return true;
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		return print_simple(node->u.s_unary_num.sub, out, depth);
	case DEMANGLE_COMPONENT_CLONE:
		return print_simple(LEFT(node), out, depth) &&
		       print_simple(RIGHT(node), out, depth);
	case DEMANGLE_COMPONENT_THUNK:
	case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
	case DEMANGLE_COMPONENT_COVARIANT_THUNK:
		return print_between("", LEFT(node), ".thunk", out, depth);
	case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
		return print_between("", LEFT(node), ".transaction", out, depth);
	case DEMANGLE_COMPONENT_TLS_INIT:
		return print_between("", LEFT(node), ".tls_init", out, depth);
	case DEMANGLE_COMPONENT_TLS_WRAPPER:
		return print_between("", LEFT(node), ".tls_wrapper", out, depth);
	case DEMANGLE_COMPONENT_VTABLE:
		return print_between("vtable for ", LEFT(node), "", out, depth);
	case DEMANGLE_COMPONENT_TYPEINFO:
		return print_between("typeinfo for ", LEFT(node), "", out, depth);
	case DEMANGLE_COMPONENT_GUARD:
		return print_between("guard variable for ", LEFT(node), "", out, depth);
	// The rest occur in the type of a conversion operator.
	case DEMANGLE_COMPONENT_CAST:
	case DEMANGLE_COMPONENT_CONVERSION:
		return print_between("operator ", LEFT(node), "", out, depth);
	case DEMANGLE_COMPONENT_POINTER:
		return print_between("", LEFT(node), "*", out, depth);
	case DEMANGLE_COMPONENT_REFERENCE:
		return print_between("", LEFT(node), "&", out, depth);
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
		return print_between("", LEFT(node), "&&", out, depth);
	case DEMANGLE_COMPONENT_CONST:
		return print_between("", LEFT(node), " const", out, depth);
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
		buffer_append_text(out, "auto");
		return true;
	default:
		return print_full(node, PRINT_OPTIONS, out);
	}
}

/// libiberty's tree parser tries only one of the two manglings of `T::value` in an expression,
/// while its direct printer tries both. With no tree to measure, only names that cannot take long
/// go that way: short ones, and those with no parameter pack to search for.
static bool print_without_tree(const char *name, int options, struct buffer *out)
{
	if (strlen(name) > MAX_UNMEASURED &&
	    (strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ")))
		return false;
	struct bounded_text bounded = { .text = out };
	if (setjmp(bounded.too_long))
		return false;
	return cplus_demangle_v3_callback(name, options, bounded_text_append, &bounded);
}

bool demangle_cxx(const char *name, enum demangle_style style, struct buffer *out)
{
	if (strncmp(name, "_Z", 2) != 0)
		return false;
	bool is_full = style != DEMANGLE_SIMPLE;
	int options = PRINT_OPTIONS | (style == DEMANGLE_SIGNATURE ? DMGL_RET_DROP : 0);
	SCOPED(heap) void *nodes = NULL;
	struct demangle_component *tree = cplus_demangle_v3_components(name, PRINT_OPTIONS, &nodes);
	if (tree)
		return is_full ? print_full(tree, options, out) : print_simple(tree, out, 0);

	size_t start = out->size;
	if (is_full && print_without_tree(name, options, out))
		return true;
	out->size = start;

	// The name can be read even where its parameters cannot.
	tree = cplus_demangle_v3_components(name, DMGL_ANSI, &nodes);
	if (!tree || !(is_full ? print_full(tree, options, out) : print_simple(tree, out, 0)))
		return false;
	buffer_append_text(out, strchrnul(name, '.'));
	return true;
}
