#include "symbols/names.h"

#include <ctype.h>
#include <string.h>

// In these lists, a final '*' stands for any ending.

static const char *const glue[] = {
	// Start-up and shut-down.
	"_init", "_fini", "_start_c", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
	"__do_global_dtors_aux", "__do_global_ctors_aux", "__do_init", "__do_fini", "call_weak_fn",
	"call_gmon_start", "load_gp", "_dl_relocate_static_pie", "__libc_csu_*",
	"__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main",
	"libc_start_main_stage2", "__cxa_finalize", "_ITM_registerTMCloneTable",
	"_ITM_deregisterTMCloneTable", "_Jv_RegisterClasses", "__register_frame_info",
	"__deregister_frame_info",
	// Profiling.
	"mcount", "_mcount", "__mcount", "__mcount_internal", "__gnu_mcount_nc", "__fentry__",
	"__gmon_start__", "__monstartup", "monstartup", "_mcleanup", "__cyg_profile_func_*",
	// Thunks and stack probes, which keep no calling convention.
	"__x86.get_pc_thunk.*", "__i686.get_pc_thunk.*", "__x86_indirect_thunk*",
	"__x86_return_thunk", "__llvm_retpoline_*", "__llvm_external_retpoline_*",
	"__rust_probestack", "__morestack", "__riscv_save_*", "__riscv_restore_*", "_dl_tlsdesc_*",
	"__gnu_thumb1_case_*", "__aeabi_read_tp", "OUTLINED_FUNCTION_*",
	// Linkers' bridges to code that is far away, or in the other instruction set.
	"__AArch64AbsLongThunk_*", "__AArch64ADRPThunk_*", "__ARMv*", "__ARMV*", "__Thumbv*",
	"__ThumbV*", NULL
};

static const char *const fragments[] = { "_start",
					 "_dl_start_user",
					 "_dlstart",
					 "__restore",
					 "__restore_rt",
					 "__default_sa_restorer",
					 "__default_rt_sa_restorer",
					 "__kernel_sigreturn",
					 "__kernel_rt_sigreturn",
					 "__vdso_rt_sigreturn",
					 "__start_context",
					 "__startcontext",
					 "__push___start_context",
					 "_dl_runtime_resolve*",
					 "_dl_runtime_profile*",
					 "__CortexA53843419_*",
					 "__CortexA8657417_*",
					 "__erratum_*",
					 "__cp_begin",
					 "__cp_end",
					 "__cp_cancel",
					 NULL };

static const char *const never_returning[] = { "exit",
					       "_exit",
					       "_Exit",
					       "quick_exit",
					       "abort",
					       "pthread_exit",
					       "thrd_exit",
					       "err",
					       "errx",
					       "verr",
					       "verrx",
					       "longjmp",
					       "_longjmp",
					       "siglongjmp",
					       "__longjmp_chk",
					       "__assert",
					       "__assert_fail",
					       "__assert_perror_fail",
					       "__stack_chk_fail",
					       "__stack_chk_fail_local",
					       "__chk_fail",
					       "__fortify_fail",
					       "__libc_fatal",
					       "__libc_start_main",
					       "__pthread_unwind_next",
					       "_Unwind_Resume",
					       "__cxa_end_cleanup",
					       "__cxa_throw",
					       "__cxa_rethrow",
					       "__cxa_bad_cast",
					       "__cxa_bad_typeid",
					       "__cxa_call_unexpected",
					       "__cxa_call_terminate",
					       "__cxa_pure_virtual",
					       "__cxa_deleted_virtual",
					       "__cxa_throw_bad_array_new_length",
					       "_ZSt9terminatev",
					       "_ZSt10unexpectedv",
					       "_ZSt17rethrow_exception*",
					       "_ZSt21__glibcxx_assert_fail*",
					       NULL };

static bool is_listed(const char *const *list, const char *name)
{
	for (; *list; list++) {
		const char *pattern = *list, *rest = name;
		while (*pattern && *pattern == *rest) {
			pattern++;
			rest++;
		}
		if (*pattern == '*' || (!*pattern && !*rest))
			return true;
	}
	return false;
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/// GNU ld's names for the same bridges: `__f_veneer`, `__f_from_thumb` and `__f_from_arm`.
static bool is_veneer(const char *name)
{
	const char *end = !strncmp(name, "__", 2) ? strrchr(name, '_') : NULL;
	if (!end || !strcmp(end, "_veneer"))
		return end;
	const char *from = strstr(name, "_from_");
	return from && (!strcmp(from, "_from_thumb") || !strcmp(from, "_from_arm"));
}

bool name_is_glue(const char *name)
{
	const char *suffix = strrchr(name, '$');
	if (suffix && !strcmp(suffix, "$thunk")) // mold's bridges.
		return true;
	return !is_mangled(name) && (is_listed(glue, name) || is_veneer(name));
}

bool name_is_fragment(const char *name)
{
	// gcc writes f.cold or f.cold.N; clang writes those, f.eh and f.__part.N.
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		if ((!strncmp(dot, ".cold", 5) && (!dot[5] || dot[5] == '.')) ||
		    !strncmp(dot, ".__part.", 8) || !strcmp(dot, ".eh"))
			return true;
	// GNU ld moves an instruction there, to avoid an erratum of the Cortex-A53.
	if (!strcmp(name, "e843419"))
		return true;
	return name[0] == '_' && !is_mangled(name) && is_listed(fragments, name);
}

/// libstdc++'s std::__throw_length_error() and its many siblings.
static bool is_throw_helper(const char *name)
{
	if (strncmp(name, "_ZSt", 4) != 0)
		return false;
	for (name += 4; isdigit((unsigned char)*name);)
		name++;
	return !strncmp(name, "__throw_", 8);
}

bool name_never_returns(const char *name)
{
	return is_listed(never_returning, name) || is_throw_helper(name);
}
