// A committer that waits, in futex, for a log writer that waits, in fsync, for the disk.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { COMMITS = 5 };

static sem_t wanted, durable;
static char record[1 << 20];

static void *write_log(void *file)
{
	prctl(PR_SET_NAME, "log-writer");
	for (int i = 0; i < COMMITS; i++) {
		sem_wait(&wanted);
		if (fsync(*(int *)file) != 0)
			_exit(1);
		sem_post(&durable);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int file = argc == 2 ? open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;
	pthread_t writer;

	sem_init(&wanted, 0, 0);
	sem_init(&durable, 0, 0);
	if (file < 0 || pthread_create(&writer, NULL, write_log, &file) != 0)
		return 1;
	prctl(PR_SET_NAME, "committer");
	for (int i = 0; i < COMMITS; i++) {
		if (write(file, record, sizeof(record)) < 0)
			return 1;
		sem_post(&wanted);
		sem_wait(&durable);
	}
	return pthread_join(writer, NULL);
}
