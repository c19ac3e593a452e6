#include "fixtures/workshop.h"
#include "symbols/demangle.h"

static const char *const cxx_names[][2] = {
	{ "_ZN3app4failEi", "app::fail" },
	{ "_ZNSaIcEC1Ev", "std::allocator::allocator" },
	{ "_ZNSsD1Ev", "std::basic_string::~basic_string" },
	{ "_ZNKSt6vectorIiSaIiEE4sizeEv", "std::vector::size" },
	{ "_Znwm", "operator new" },
	{ "_ZdaPv", "operator delete[]" },
	{ "_ZN3app5GuardD2Ev", "app::Guard::~Guard" },
	{ "_ZN1BCI21AEi", "B::B" },
	{ "_ZN3app4nameB5cxx11Ev", "app::name" },
	{ "_ZN3app5GuardltEi", "app::Guard::operator<" },
	{ "_ZN3app5GuardlsIdEEiT_", "app::Guard::operator<<" },
	{ "_ZN3app5GuardclEv", "app::Guard::operator()" },
	{ "_ZN3app5GuardptEv", "app::Guard::operator->" },
	{ "_ZNK3app5GuardcvbEv", "app::Guard::operator bool" },
	{ "_ZN1AcvSt6vectorIiSaIiEEEv", "A::operator std::vector" },
	{ "_ZZ4mainENKUlT_E_clIiEEDaS_", "main::$_0::operator()" },
	{ "_ZZ4mainENK3$_1clEv", "main::$_1::operator()" },
	{ "_ZN3app12_GLOBAL__N_14hideEv", "app::hide" },
	{ "_ZN12_GLOBAL__N_14hideEv", "hide" },
	{ "_ZZN3app3runEiEN5Local4stepEv", "app::run::Local::step" },
	{ "_ZThn8_N1C1gEv", "C::g.thunk" },
	{ "_ZTWN3app5countE", "app::count.tls_wrapper" },
	{ "_ZN3appL5parseEi.constprop.0.isra.0", "app::parse.constprop.0.isra.0" },
	{ "_GLOBAL__sub_I__ZN3app5countE", "_GLOBAL__sub_I_app::count" },
	{ "_Z3addIlENSt9enable_ifIXsr3std9is_signedIT_EE5valueEiE4typeEv", "add" },
};

static const char *const rust_names[][2] = {
	{ "_ZN3app4main17h0123456789abcdefE", "app::main" },
	{ "_ZN3app4main17h0123456789abcdefE.llvm.42", "app::main" },
	{ "_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
	  "app::main::{{closure}}" },
	{ "_ZN3app10P$LT$T$GT$3get17h0123456789abcdefE", "app::P::get" },
	{ "_ZN52_$LT$app..P$LT$T$GT$$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
	  "<app::P as Debug>::fmt" },
	{ "_RNvCs1234_3app4main", "app::main" },
	{ "_RINvCs1234_3app4swapFlElEB2_", "app::swap" },
	{ "_RNvMCs1234_3appINtB2_1PlE3get", "app::P::get" },
	{ "_RNvXCs1234_3appINtB2_1PlENtNtCs5_4core3fmt5Debug3fmt", "<app::P as Debug>::fmt" },
};

static const char *const go_names[][2] = {
	{ "main.(*point).move", "main.(*point).move" },
	{ "net/http.(*conn).serve.func1", "http.(*conn).serve.func1" },
	{ "math/rand/v2.Int", "rand/v2.Int" },
	{ "gopkg.in/yaml%2ev3.Unmarshal", "yaml.v3.Unmarshal" },
	{ "main.(*box[go.shape.[]net/url.URL]).put", "main.(*box).put" },
	{ "type:.eq.[2]net/url.URL", "type:.eq.[2]net/url.URL" },
	{ "*net/url.Error", "*net/url.Error" },
};

static void assert_demangled(const char *name, enum demangle_style style, const char *expected)
{
	SCOPED(heap) char *text = demangle(name, style);
	assert_string_equal(text, expected);
}

static void simple_names_are_what_people_write(void **state)
{
	for (size_t i = 0; i < COUNT(cxx_names); i++)
		assert_demangled(cxx_names[i][0], DEMANGLE_SIMPLE, cxx_names[i][1]);
	for (size_t i = 0; i < COUNT(rust_names); i++)
		assert_demangled(rust_names[i][0], DEMANGLE_SIMPLE, rust_names[i][1]);
	for (size_t i = 0; i < COUNT(go_names); i++)
		assert_demangled(go_names[i][0], DEMANGLE_SIMPLE, go_names[i][1]);
}

static void full_names_keep_everything(void **state)
{
	assert_demangled("_ZNKSt6vectorIiSaIiEE4sizeEv", DEMANGLE_FULL,
			 "std::vector<int, std::allocator<int> >::size() const");
	assert_demangled("_Z3addIlENSt9enable_ifIXsr3std9is_signedIT_EE5valueEiE4typeEv",
			 DEMANGLE_FULL,
			 "std::enable_if<std::is_signed<long>::value, int>::type add<long>()");
	assert_demangled("_ZN3app4main17h0123456789abcdefE", DEMANGLE_FULL,
			 "app::main::h0123456789abcdef");
	assert_demangled("_RNvMCs1234_3appINtB2_1PlE3get", DEMANGLE_FULL, "<app::P<i32>>::get");
}

static void other_names_are_left_alone(void **state)
{
	const char *names[] = { "",   "main", "i",	 "_Z",
				"_R", "_Run", "_ZN3app", "_GLOBAL__sub_I_a.cc" };
	for (size_t i = 0; i < COUNT(names); i++) {
		assert_demangled(names[i], DEMANGLE_SIMPLE, names[i]);
		assert_demangled(names[i], DEMANGLE_FULL, names[i]);
	}
	assert_demangled("_Znwm", DEMANGLE_NO, "_Znwm");
}

static void names_that_would_take_for_ever_stay_mangled(void **state)
{
	// Each parameter is a pair of the one before.
	SCOPED(buffer) struct buffer doubling = { 0 };
	buffer_append_text(&doubling, "_Z1f1PIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_printf(&doubling, "S_IS%c_S%c_E", *digit, *digit);
	assert_demangled(buffer_text(&doubling), DEMANGLE_SIMPLE, "f");
	assert_demangled(buffer_text(&doubling), DEMANGLE_FULL, buffer_text(&doubling));

	const char *binder = "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1c";
	assert_demangled(binder, DEMANGLE_SIMPLE, binder);

	SCOPED(buffer) struct buffer deep = { 0 };
	buffer_append_text(&deep, "_Z1f");
	for (int i = 0; i < 1000000; i++)
		buffer_append_text(&deep, "P");
	assert_demangled(buffer_text(&deep), DEMANGLE_FULL, buffer_text(&deep));
}

static void mutated_names_give_bounded_text(void **state)
{
	static const char letters[] = "_0123456789$.ABCDEFGIJKLMNPRSTUXZabcdilnprstv";
	uint64_t seed = 1;
	for (size_t round = 0; round < 100000; round++) {
		SCOPED(heap)
		char *name = text_copy(round % 2 ? cxx_names[round / 2 % COUNT(cxx_names)][0]
						 : rust_names[round / 2 % COUNT(rust_names)][0]);
		for (uint64_t left = 1 + next_random(&seed) % 3; left; left--)
			name[next_random(&seed) % strlen(name)] =
				letters[next_random(&seed) % strlen(letters)];
		SCOPED(heap)
		char *text = demangle(name, round % 5 ? DEMANGLE_SIMPLE : DEMANGLE_FULL);
		assert_true(strlen(text) <= 65536);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(simple_names_are_what_people_write),
		cmocka_unit_test(full_names_keep_everything),
		cmocka_unit_test(other_names_are_left_alone),
		cmocka_unit_test(names_that_would_take_for_ever_stay_mangled),
		cmocka_unit_test(mutated_names_give_bounded_text),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
