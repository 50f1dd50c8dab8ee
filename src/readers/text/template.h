// Two texts that differ only in the values of their digits are parsed alike. So what a parser has
// found in one, such as where each field lies, is kept under that text with its digits blanked:
//
//	comm=cc1 pid=4711 runtime=38632 [ns]
//	comm=cc0 pid=0000 runtime=00000 [ns]
//
// A later text then costs a few vector instructions, and the conversion of the numbers that are
// wanted. The user must learn only from a text whose parsing depends on no digit's value.
#pragma once

#include "readers/text/scan.h"

// How long a text may be. The second is enough for a sched_switch with two long names.
enum template_size { SHORT_TEMPLATE_BYTES = 64, LONG_TEMPLATE_BYTES = 192 };

// A number at a known place.
struct digits {
	uint8_t at, count; // 1 to MOST_DIGITS; 0 for none
};

enum { MOST_DIGITS = 16 };

static ALWAYS_INLINE int64_t digits_read(const char *text, struct digits digits)
{
	const char *at = text + digits.at;
	uint64_t first = scan_load(at) & EVERY_BYTE(15);

	if (LIKELY(digits.count <= 8))
		return (int64_t)scan_join_digits(first << (64 - 8 * digits.count));

	uint64_t second = (scan_load(at + 8) & EVERY_BYTE(15)) << (128 - 8 * digits.count);

	return (int64_t)(scan_join_digits(first) * scan_power_of_ten(digits.count - 8U) +
			 scan_join_digits(second));
}

// For the digits from `at` to `end` of that text. The count is 0 if they are too many.
static inline struct digits digits_in(struct str text, const char *at, const char *end)
{
	return (struct digits){(uint8_t)(at - text.data),
			       (uint8_t)(end - at <= MOST_DIGITS ? end - at : 0)};
}

// The length of the longest run of digits.
size_t longest_number(struct str text);

enum { TEMPLATE_SLOTS = 8192, MOST_TEMPLATES = 2048 };

struct templates {
	uint8_t sought[LONG_TEMPLATE_BYTES]; // the last text that was not found, blanked
	const void *(*find)(struct templates *templates, struct str text);
	struct template_slot *vacancy; // for that text, if it is worth learning; or NULL
	size_t text_bytes, item_bytes, count;
	uint8_t *entries; // each is a blanked text, and then the user's item
	struct template_slot {
		uint32_t hash;
		uint16_t number; // one more than the entry's index; 0 after one sight, or a refusal
		uint8_t length;
		bool is_refused;
	} slots[TEMPLATE_SLOTS];
};

enum { MOST_TEMPLATE_ITEM_BYTES = 64 };

// `is_portable` forgoes the vector instructions that only some processors have.
struct templates *templates_create(enum template_size size, size_t item_bytes, bool is_portable);
void templates_destroy(struct templates *templates);

// The user's item, or NULL. LINE_SLACK may be read behind the text.
static inline const void *templates_find(struct templates *templates, struct str text)
{
	return templates->find(templates, text);
}

// After a search that found none: whether the text has been seen before, and nobody has tried to
// learn from it. Most texts that come only once would take longer to learn than to parse.
bool templates_want(struct templates *templates);

// Then keeps a copy of the user's item for that text.
void templates_add(struct templates *templates, const void *item);
