// A program for the tests to record: templates, a namespace, recursion, a library's callback, a
// thread and a forked child.
#include <cstdlib>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static volatile unsigned long sink;

namespace shop
{
template <typename T> struct Till {
	KEEP void ring(T rounds)
	{
		for (T i = 0; i < rounds; i++)
			sink = sink * 3 + 1;
	}
};

KEEP void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		Till<long>().ring(20000000);
	sink = sink + 1;
}

KEEP int compare(const void *, const void *)
{
	Till<int>().ring(20000000);
	return 0;
}

KEEP void in_child()
{
	Till<unsigned>().ring(20000000);
	sink = sink + 1;
}
} // namespace shop

int main()
{
	int pair[2] = {};

	if (!fork()) {
		shop::in_child();
		_exit(0);
	}
	std::thread(shop::descend, 3).join();
	qsort(pair, 2, sizeof(*pair), shop::compare);
	wait(nullptr);
}
