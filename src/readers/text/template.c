#include "readers/text/template.h"

#include <assert.h>

#include "base/lines.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

static_assert((int)LONG_TEMPLATE_BYTES <= (int)LINE_SLACK, "a whole template is read of any text");

// Every text is taken at a template's full length, since a loop that ended with it would be
// mispredicted. What is read from `masks + LONG_TEMPLATE_BYTES - n` keeps the first n bytes.
static const uint8_t masks[2 * LONG_TEMPLATE_BYTES] = {[0 ... LONG_TEMPLATE_BYTES - 1] = 0xff};

// For the hash, one for each 32 bytes.
static const uint16_t factors[] = {0x9e37, 0x79b9, 0x7f4b, 0x7c15, 0xf39d, 0xc061};

size_t longest_number(struct str text)
{
	size_t longest = 0;

	for (size_t i = 0, run = 0; i < text.length; i++) {
		run = is_digit(text.data[i]) ? run + 1 : 0;
		longest = MAX(longest, run);
	}
	return longest;
}

// Each hash has two slots. The first keeps what it has learned, and newcomers share the second.
static ALWAYS_INLINE const uint8_t *look_up(struct templates *templates, const uint64_t sums[4],
					    size_t length, size_t size)
{
	uint64_t hash = sums[0] * 0x9e3779b97f4a7c15 ^ sums[1] * 0xbf58476d1ce4e5b9 ^
			sums[2] * 0x94d049bb133111eb ^ sums[3] * 0xd6e8feb86659fd93;

	hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;

	struct template_slot *pair =
		&templates->slots[hash / (UINT64_MAX / (TEMPLATE_SLOTS / 2) + 1) * 2];
	uint32_t check = (uint32_t)(hash >> 20);
	struct template_slot *slot = &pair[pair[0].hash != check];

	if (LIKELY(slot->hash == check && slot->length == length && slot->number))
		return templates->entries + (slot->number - 1U) * (size + MOST_TEMPLATE_ITEM_BYTES);
	if (slot->hash == check && slot->length == length)
		templates->vacancy = slot->is_refused ? NULL : slot;
	else
		pair[pair[0].number != 0] =
			(struct template_slot){check, .length = (uint8_t)length};
	return NULL;
}

// Compilers turn these loops into the vectors that every processor of a kind has: SSE2, or NEON.
static ALWAYS_INLINE const void *find_portably(struct templates *templates, struct str text,
					       size_t size)
{
	union {
		uint8_t bytes[LONG_TEMPLATE_BYTES];
		uint16_t pairs[LONG_TEMPLATE_BYTES / 32][16];
	} blanked;
	union {
		uint16_t pairs[16];
		uint64_t words[4];
	} sums = {0};

	templates->vacancy = NULL;
	if (UNLIKELY(text.length > size))
		return NULL;

	const uint8_t *mask = masks + LONG_TEMPLATE_BYTES - text.length;

	for (size_t i = 0; i < size; i++) {
		uint8_t from_zero = (uint8_t)(text.data[i] - '0');

		blanked.bytes[i] = MAX(from_zero, 9) & mask[i];
	}
#pragma GCC unroll 8
	for (size_t i = 0; i < size / 32; i++)
		for (size_t k = 0; k < 16; k++)
			sums.pairs[k] += (uint16_t)((unsigned)blanked.pairs[i][k] * factors[i]);

	const uint8_t *entry = look_up(templates, sums.words, text.length, size);

	if (LIKELY(entry && !memcmp(entry, blanked.bytes, size)))
		return entry + size;
	memcpy(templates->sought, blanked.bytes, size);
	return NULL;
}

static const void *find_short(struct templates *templates, struct str text)
{
	return find_portably(templates, text, SHORT_TEMPLATE_BYTES);
}

static const void *find_long(struct templates *templates, struct str text)
{
	return find_portably(templates, text, LONG_TEMPLATE_BYTES);
}

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2")))

WITH_AVX2 static ALWAYS_INLINE __m256i load_vector(const void *start, size_t index)
{
	return _mm256_loadu_si256((const __m256i *)start + index);
}

WITH_AVX2 static ALWAYS_INLINE const void *find_with_avx2(struct templates *templates,
							  struct str text, size_t size)
{
	__m256i blanked[LONG_TEMPLATE_BYTES / 32], sum = _mm256_setzero_si256(), different = sum;
	uint64_t sums[4];

	templates->vacancy = NULL;
	if (UNLIKELY(text.length > size))
		return NULL;
#pragma GCC unroll 8
	for (size_t i = 0; i < size / 32; i++) {
		__m256i from_zero =
			_mm256_sub_epi8(load_vector(text.data, i), _mm256_set1_epi8('0'));

		blanked[i] =
			_mm256_and_si256(_mm256_max_epu8(from_zero, _mm256_set1_epi8(9)),
					 load_vector(masks + LONG_TEMPLATE_BYTES - text.length, i));
		sum = _mm256_add_epi16(
			sum, _mm256_mullo_epi16(blanked[i], _mm256_set1_epi16((short)factors[i])));
	}
	memcpy(sums, &sum, sizeof(sums));

	const uint8_t *entry = look_up(templates, sums, text.length, size);

	if (LIKELY(entry)) {
#pragma GCC unroll 8
		for (size_t i = 0; i < size / 32; i++)
			different = _mm256_or_si256(
				different, _mm256_xor_si256(blanked[i], load_vector(entry, i)));
		if (LIKELY(_mm256_testz_si256(different, different)))
			return entry + size;
	}
#pragma GCC unroll 8
	for (size_t i = 0; i < size / 32; i++)
		_mm256_storeu_si256((__m256i *)templates->sought + i, blanked[i]);
	return NULL;
}

WITH_AVX2 static const void *find_short_with_avx2(struct templates *templates, struct str text)
{
	return find_with_avx2(templates, text, SHORT_TEMPLATE_BYTES);
}

WITH_AVX2 static const void *find_long_with_avx2(struct templates *templates, struct str text)
{
	return find_with_avx2(templates, text, LONG_TEMPLATE_BYTES);
}
#endif

struct templates *templates_create(enum template_size size, size_t item_bytes,
				   UNUSED bool is_portable)
{
	struct templates *templates = NEW(struct templates);
	bool is_short = size == SHORT_TEMPLATE_BYTES;

	assert(item_bytes <= MOST_TEMPLATE_ITEM_BYTES);
	templates->text_bytes = size;
	templates->item_bytes = item_bytes;
	templates->entries = aligned_alloc(
		CACHE_LINE, MOST_TEMPLATES * ((size_t)size + MOST_TEMPLATE_ITEM_BYTES));
	if (!templates->entries)
		out_of_memory();
	templates->find = is_short ? find_short : find_long;
#ifdef __x86_64__
	if (!is_portable && __builtin_cpu_supports("avx2"))
		templates->find = is_short ? find_short_with_avx2 : find_long_with_avx2;
#endif
	return templates;
}

void templates_destroy(struct templates *templates)
{
	if (templates)
		free(templates->entries);
	free(templates);
}

bool templates_want(struct templates *templates)
{
	if (!templates->vacancy || templates->vacancy->is_refused)
		return false;
	templates->vacancy->is_refused = true;
	return true;
}

void templates_add(struct templates *templates, const void *item)
{
	struct template_slot slot = *templates->vacancy;

	// Those that are still in use will be learned again.
	if (templates->count == MOST_TEMPLATES) {
		memset(templates->slots, 0, sizeof(templates->slots));
		templates->count = 0;
	}

	uint8_t *entry = templates->entries +
			 templates->count++ * (templates->text_bytes + MOST_TEMPLATE_ITEM_BYTES);

	memcpy(entry, templates->sought, templates->text_bytes);
	memcpy(entry + templates->text_bytes, item, templates->item_bytes);
	slot.number = (uint16_t)templates->count;
	*TAKE(templates->vacancy) = slot;
}
