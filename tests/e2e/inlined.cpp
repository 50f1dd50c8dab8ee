// A program for the tests to record, whose hot code is inlined: templates, a lambda, a container
// and overloads.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#define KEEP __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

static volatile uint64_t sink;

namespace shop
{
static INLINE uint64_t mix(uint64_t x)
{
	x ^= x >> 31;
	x *= 0x9e3779b97f4a7c15;
	return x ^ x >> 29;
}

template <int N> struct Scale {
	INLINE uint64_t weigh(uint64_t x) const
	{
		for (int i = 0; i < N; i++)
			x = mix(x) % 1000003;
		return x;
	}
};

KEEP void stock(std::vector<uint64_t> &shelf)
{
	for (size_t i = 0; i < shelf.size(); i++)
		shelf[i] = Scale<8>().weigh(i);
	std::sort(shelf.begin(), shelf.end(),
		  [](uint64_t a, uint64_t b) { return mix(a) < mix(b); });
}

KEEP void stock(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = Scale<3>().weigh(sink + 1);
}
} // namespace shop

static INLINE void day(std::vector<uint64_t> &shelf)
{
	shop::stock(shelf);
	shop::stock(1000000);
}

int main(int count, char **words)
{
	std::vector<uint64_t> shelf(100000);

	for (int days = count > 1 ? atoi(words[1]) : 4; days; days--)
		day(shelf);
}
