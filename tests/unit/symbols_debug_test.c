/// Names that come from DWARF and from other files.
#include "fixtures/images.h"

#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define BUILD_ID "c0ffee0123456789"

static int build(void **state)
{
	if (workshop_enter(state))
		return -1;
	run("gcc -O1 -g -c $FIXTURES/functions.c && mkdir kept && cd kept && "
	    "gcc ../functions.o -Wl,--build-id=0x" BUILD_ID " -o whole && "
	    "gcc ../functions.o -Wl,--build-id=none -o anonymous && "
	    "gcc -g $FIXTURES/functions.c -o other && "
	    "for f in whole anonymous other; do objcopy --only-keep-debug $f $f.debug; done && "
	    "strip whole -o ../stripped");
	return 0;
}

static void assert_named_by(const char *path, struct image_options options,
			    enum symbol_source source)
{
	SCOPED(image) struct image *image = open_image_with(path, options);
	const struct symbol *hidden = symbol_named(image, "hidden");
	assert_non_null(hidden);
	assert_int_equal(hidden->source, source);
	assert_int_equal(hidden->kind, SYMBOL_FUNCTION);
	assert_int_equal(image_lookup(image, "hidden"), hidden->address);
	assert_int_equal(symbol_named(image, "main")->address - hidden->address,
			 address_of("kept/whole", "main") - address_of("kept/whole", "hidden"));
	assert_false(image_symbols(image, SEARCH_EVERYWHERE)->stripped);
	assert_string_equal(warnings, "");
}

static void assert_unnamed(const char *path, struct image_options options)
{
	SCOPED(image) struct image *image = open_image_with(path, options);
	assert_null(symbol_named(image, "hidden"));
	assert_true(image_symbols(image, SEARCH_EVERYWHERE)->stripped);
}

static const struct image_options plain;

static void dwarf_names_what_the_symbol_table_lacks(void **state)
{
	run("objcopy --strip-all --keep-section='.debug_*' kept/whole no-symtab");
	assert_named_by("no-symtab", plain, SOURCE_DWARF);
	run("objcopy --strip-symbol=hidden --add-symbol=local=.text:0,local,function kept/whole gap");
	assert_named_by("gap", plain, SOURCE_DWARF);
	run("gcc -O1 -g -gsplit-dwarf $FIXTURES/functions.c -o split && "
	    "objcopy --strip-all --keep-section='.debug_*' split");
	assert_named_by("split", plain, SOURCE_DWARF);
}

static void a_debuglink_is_followed(void **state)
{
	run("mkdir -p linked/.debug && cp kept/whole.debug linked && "
	    "objcopy --add-gnu-debuglink=kept/whole.debug stripped linked/program");
	assert_named_by("linked/program", plain, SOURCE_DEBUG_FILE);
	run("mv linked/whole.debug linked/.debug && ln -s linked/program link");
	assert_named_by("link", plain, SOURCE_DEBUG_FILE);

	SCOPED(image) struct image *image = open_image("link");
	assert_true(image_symbols(image, SEARCH_FILE)->stripped);
}

static void a_debuglink_with_the_wrong_checksum_is_refused(void **state)
{
	run("cp kept/anonymous.debug . && "
	    "objcopy --strip-all --add-gnu-debuglink=anonymous.debug kept/anonymous checked");
	assert_named_by("checked", plain, SOURCE_DEBUG_FILE);
	run("cp kept/other.debug anonymous.debug");
	assert_unnamed("checked", plain);
	assert_contains(warnings, "anonymous.debug: it is from another build than checked");
}

static void a_build_id_is_looked_up_under_the_targets_root(void **state)
{
#define BY_ID "root/usr/lib/debug/.build-id/c0/ffee0123456789.debug"
	run("install -D kept/whole.debug " BY_ID);
	assert_named_by("stripped", (struct image_options){ .root = "root" }, SOURCE_DEBUG_FILE);
	assert_unnamed("stripped", plain);
	run("cp kept/other.debug " BY_ID);
	assert_unnamed("stripped", (struct image_options){ .root = "root" });
}

static void mini_debug_info_is_unpacked(void **state)
{
	run("objcopy -S -K hidden -K main kept/whole.debug mini && xz mini && "
	    "objcopy --add-section .gnu_debugdata=mini.xz stripped with-mini");
	assert_named_by("with-mini", plain, SOURCE_MINI_DEBUG_INFO);

	run("truncate -s -40 mini.xz && objcopy --add-section .gnu_debugdata=mini.xz stripped cut");
	assert_unnamed("cut", plain);
	assert_contains(warnings, "cut has damaged MiniDebugInfo");
}

static void with_syms_takes_only_a_true_copy(void **state)
{
#define WITH(...) ((struct image_options){ .with_syms = (const char *[]){ __VA_ARGS__, NULL } })
	run("mkdir -p copies/deep && cp kept/other copies/stripped && cp stripped copies/same && "
	    "cp kept/whole copies/deep/renamed && ln -s .. copies/loop && mkfifo copies/pipe");
	assert_named_by("stripped", WITH("missing", "kept/whole"), SOURCE_WITH_SYMS);
	assert_named_by("stripped", WITH("copies"), SOURCE_WITH_SYMS);
	assert_unnamed("stripped", WITH("kept/other"));

	SCOPED(heap) char *path = image_find_unstripped(WITH("copies").with_syms, BUILD_ID);
	assert_string_equal(path, "copies/deep/renamed");

	run("strip kept/anonymous -o no-id");
	assert_named_by("no-id", WITH("kept/other", "kept/anonymous"), SOURCE_WITH_SYMS);
	assert_unnamed("no-id", WITH("kept/other"));
}

static void a_debug_file_can_be_opened_by_itself(void **state)
{
	assert_named_by("kept/whole.debug", plain, SOURCE_SYMTAB);
}

/// Answers as debuginfod does. The real one cannot be told to listen on loopback alone.
static _Noreturn void serve(int listener, const struct buffer *file)
{
	static const char wanted[] = "GET /buildid/" BUILD_ID "/debuginfo ";
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		FILE *peer = fdopen(accept(listener, NULL, NULL), "r");
		char line[1024];
		if (!peer || !fgets(line, sizeof(line), peer))
			_exit(1);
		size_t size = strncmp(line, wanted, strlen(wanted)) ? 0 : file->size;
		while (fgets(line, sizeof(line), peer) && line[0] != '\r')
			continue;
		dprintf(fileno(peer), "HTTP/1.0 %s\r\nContent-Length: %zu\r\n\r\n",
			size ? "200 OK" : "404 Not Found", size);
		if (write(fileno(peer), file->bytes, size) < 0)
			_exit(1);
		fclose(peer);
	}
}

static void debuginfod_is_asked_when_it_is_configured(void **state)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	SCOPED(fd) int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	assert_int_equal(listen(listener, 4), 0);
	SCOPED(buffer) struct buffer file = read_file("kept/whole.debug");
	pid_t server = fork();
	assert_true(server >= 0);
	if (!server)
		serve(listener, &file);

	SCOPED(heap) char *url = text_format("http://127.0.0.1:%d", ntohs(address.sin_port));
	setenv("DEBUGINFOD_URLS", url, 1);
	setenv("DEBUGINFOD_CACHE_PATH", "cache", 1);
	setenv("no_proxy", "127.0.0.1", 1);
	assert_named_by("stripped", plain, SOURCE_DEBUGINFOD);
	run("strip kept/other -o unknown");
	assert_unnamed("unknown", plain);
	assert_string_equal(warnings, "");

	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
	unsetenv("DEBUGINFOD_URLS");
	assert_unnamed("stripped", plain);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dwarf_names_what_the_symbol_table_lacks),
		cmocka_unit_test(a_debuglink_is_followed),
		cmocka_unit_test(a_debuglink_with_the_wrong_checksum_is_refused),
		cmocka_unit_test(a_build_id_is_looked_up_under_the_targets_root),
		cmocka_unit_test(mini_debug_info_is_unpacked),
		cmocka_unit_test(with_syms_takes_only_a_true_copy),
		cmocka_unit_test(a_debug_file_can_be_opened_by_itself),
		cmocka_unit_test(debuginfod_is_asked_when_it_is_configured),
	};
	return cmocka_run_group_tests(tests, build, workshop_leave);
}
