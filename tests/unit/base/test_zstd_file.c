#include <unistd.h>
#include <zstd.h>

#include "base/output.h"
#include "base/zstd_file.h"
#include "support/test.h"

enum { PLAIN_BYTES = (17 << 20) + 123, FAR_BYTES = 7 << 20 };

// It repeats from farther back than stays in memory.
static void make_plain(struct buffer *plain)
{
	char *bytes = buffer_reserve(plain, PLAIN_BYTES);
	uint64_t seed = 1;

	for (size_t at = 0; at < PLAIN_BYTES; at++)
		bytes[at] = (char)(at < FAR_BYTES ? (int)random_below(&seed, 64)
						  : bytes[at - FAR_BYTES]);
	plain->length = PLAIN_BYTES;
}

static void pack(struct str plain, struct buffer *packed)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	size_t room = ZSTD_compressBound(plain.length);

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_enableLongDistanceMatching, 1);
	packed->length =
		ZSTD_compress2(zstd, buffer_reserve(packed, room), room, plain.data, plain.length);
	ZSTD_freeCCtx(zstd);
	assert_false(ZSTD_isError(packed->length));
}

// False if it is left to the stream.
static bool unpack(struct str packed, struct buffer *plain)
{
	SCOPED(input) struct input *input = NULL;
	uint64_t size = 0;
	int fd = -1;

	assert_ok(scratch_file_open(&fd));
	assert_int_equal(write_all(fd, packed.data, packed.length), 0);

	SCOPED_FREE char *path = xformat("/proc/self/fd/%d", fd);

	assert_ok(input_open(path, &input));
	close(fd);
	if ((fd = zstd_file_unpack(input, &size)) < 0)
		return false;
	assert_int_equal(read_all_at(fd, 0, buffer_reserve(plain, size), size, &plain->length), 0);
	close(fd);
	return true;
}

TEST(only_one_sound_frame_is_unpacked_into_a_mapping)
{
	SCOPED_BUFFER struct buffer plain = {0}, packed = {0}, unpacked = {0};

	make_plain(&plain);
	pack(buffer_view(&plain), &packed);
	if (!unpack(buffer_view(&packed), &unpacked)) {
		print_message("SKIPPED: $TMPDIR gives its files no large folios\n");
		return;
	}
	assert_true(str_equal(buffer_view(&unpacked), buffer_view(&plain)));
	assert_false(unpack(str_head(buffer_view(&packed), packed.length - 1), &unpacked));

	// Among the literals, where only the checksum tells; and in the checksum itself.
	const size_t places[] = {packed.length / 2, packed.length - 1};

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		packed.data[places[i]] ^= 1;
		assert_false(unpack(buffer_view(&packed), &unpacked));
		packed.data[places[i]] ^= 1;
	}
	buffer_char(&packed, 'x');
	assert_false(unpack(buffer_view(&packed), &unpacked));

	// As a whole it is within the limit on expansion, but its start is not.
	memset(plain.data, 0, plain.length);
	memset(buffer_reserve(&plain, 2 << 20), 0, 2 << 20);
	plain.length += 2 << 20;
	buffer_str(&plain, str_head(buffer_view(&packed), 1 << 20));
	pack(buffer_view(&plain), &packed);
	assert_false(unpack(buffer_view(&packed), &unpacked));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_one_sound_frame_is_unpacked_into_a_mapping),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
