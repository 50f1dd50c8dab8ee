#include "support/test.h"
#include "symbols/demangle.h"
#include "symbols/mappings.h"
#include "symbols/table.h"

enum { ADDRESSES = 64, SPACES = 4 };

// Each address's offset, or 0 where nothing is mapped.
struct plain_space {
	uint64_t offsets[ADDRESSES];
};

static void assert_same(const struct mappings *set, const struct plain_space *plain)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapping *found = mappings_find(set, address);

		assert_int_equal(found ? found->offset + address - found->start : 0,
				 plain->offsets[address]);
	}
}

TEST(mappings_and_their_copies_behave_like_plain_arrays)
{
	struct mappings sets[SPACES] = {0};
	struct plain_space plain[SPACES] = {0};
	uint64_t seed = 1;

	for (uint64_t step = 1; step < 3000; step++) {
		size_t one = random_below(&seed, SPACES), other = random_below(&seed, SPACES);
		uint64_t start = random_below(&seed, ADDRESSES - 12);
		struct mapping mapping = {start, start + random_below(&seed, 12), step * 1000};

		if (step % 7 == 0 && one != other) {
			mappings_deinit(&sets[one]);
			sets[one] = mappings_copy(&sets[other]);
			plain[one] = plain[other];
		}
		mappings_add(&sets[one], mapping, (uint32_t)random_below(&seed, UINT32_MAX));
		for (uint64_t address = start; address < mapping.end; address++)
			plain[one].offsets[address] = mapping.offset + address - start;
		for (size_t i = 0; i < SPACES; i++)
			assert_same(&sets[i], &plain[i]);
	}
	for (size_t i = 0; i < SPACES; i++)
		mappings_deinit(&sets[i]);
}

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(table, address);

	return symbol ? symbol_name(table, symbol) : "";
}

TEST(a_table_has_gaps_nested_symbols_and_one_of_each_alias)
{
	CLEANUP(symbol_table_deinit) struct symbol_table table = {0};

	symbol_table_add(&table, 300, 0, STR("label"), BINDING_LOCAL);
	symbol_table_add(&table, 100, 100, STR("weak"), BINDING_WEAK);
	symbol_table_add(&table, 100, 100, STR("__outer"), BINDING_GLOBAL);
	symbol_table_add(&table, 100, 100, STR("outer"), BINDING_GLOBAL);
	symbol_table_add(&table, 120, 10, STR("inner"), BINDING_LOCAL);
	symbol_table_add(&table, 400, UINT64_MAX, STR("last"), BINDING_LOCAL);
	symbol_table_sort(&table);
	assert_string_equal(name_at(&table, 99), "");
	assert_string_equal(name_at(&table, 129), "inner");
	assert_string_equal(name_at(&table, 130), "outer");
	assert_string_equal(name_at(&table, 200), "");
	assert_string_equal(name_at(&table, 399), "label");
	assert_string_equal(name_at(&table, UINT64_MAX - 1), "last");
}

TEST(cpp_and_both_schemes_of_rust_are_demangled)
{
	SCOPED_BUFFER struct buffer text = {0};

	assert_str(demangle("_ZN4shop4TillIlE4ringEl", false, &text), "shop::Till<long>::ring");
	assert_str(demangle("_ZN4shop7descendEi", true, &text), "shop::descend(int)");
	assert_str(demangle("_ZN4core3fmt5write17h0123456789abcdefE", false, &text),
		   "core::fmt::write");
	assert_str(demangle("_RNvNtCs1234_4shop4till4ring", false, &text), "shop::till::ring");
	assert_str(demangle("_Znot", false, &text), "_Znot");
}

TEST(a_name_that_expands_without_bound_stays_mangled)
{
	SCOPED_BUFFER struct buffer name = {0}, text = {0};

	buffer_text(&name, "_Z1f1AIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_format(&name, "S_IS%c_S%c_E", *digit, *digit);
	assert_str(demangle(buffer_view(&name).data, true, &text), name.data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_and_their_copies_behave_like_plain_arrays),
		cmocka_unit_test(a_table_has_gaps_nested_symbols_and_one_of_each_alias),
		cmocka_unit_test(cpp_and_both_schemes_of_rust_are_demangled),
		cmocka_unit_test(a_name_that_expands_without_bound_stays_mangled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
