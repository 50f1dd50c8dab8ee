#include "cli/runs.h"

#include "base/threads.h"
#include "cli/console.h"
#include "table/stack.h"

// One run under way.
struct active_run {
	struct row_sink sink; // first, so that it leads back here
	struct thread_pool *pool;
	struct run *run;
	double fraction;
	int64_t events;
	bool done, has_turn;
};

struct thread_pool {
	struct job job;
	struct result *stacked;
	pthread_mutex_t lock; // guards the rest
	pthread_cond_t turn_changed;
	ARRAY(struct active_run) runs;
	size_t started, leading_done;
	struct progress progress;
};

void run_list_deinit(run_list *runs)
{
	ARRAY_EACH(run, *runs) {
		result_deinit(&run->result);
		error_destroy(run->failure);
	}
	free(runs->items);
}

// A progress line would cut into rows that stream to the terminal, or to a pager on it.
static bool streams(const struct result *result)
{
	ARRAY_EACH(table, result->tables)
		if ((*table)->sink)
			return true;
	return false;
}

static void show_progress(void *context, double fraction, int64_t events)
{
	struct active_run *active = context;
	struct thread_pool *pool = active->pool;

	if (!pool->progress.enabled || streams(&active->run->result))
		return;
	pthread_mutex_lock(&pool->lock);
	active->fraction = fraction;
	active->events = events;
	fraction = 0;
	events = 0;
	ARRAY_EACH(each, pool->runs) {
		fraction += (each->done ? 1 : each->fraction) / (double)pool->runs.count;
		accumulate(&events, each->events);
	}
	progress_update(&pool->progress, fraction, events);
	pthread_mutex_unlock(&pool->lock);
}

// A trace's rows wait until every trace before it is done, so the output never depends on timing.
static bool put_in_turn(struct row_sink *sink, const struct table *table, const union cell *row)
{
	struct active_run *active = (struct active_run *)sink;
	struct thread_pool *pool = active->pool;

	if (!active->has_turn) {
		pthread_mutex_lock(&pool->lock);
		while (&pool->runs.items[pool->leading_done] != active)
			pthread_cond_wait(&pool->turn_changed, &pool->lock);
		pthread_mutex_unlock(&pool->lock);
		active->has_turn = true;
	}
	return result_stack_row(pool->stacked, active->run->path, table, row, true);
}

static void work(void *context)
{
	struct thread_pool *pool = context;

	pthread_mutex_lock(&pool->lock);
	while (pool->started < pool->runs.count) {
		struct active_run *active = &pool->runs.items[pool->started++];
		struct job job = pool->job;

		pthread_mutex_unlock(&pool->lock);
		job.path = active->run->path;
		job.progress = show_progress;
		job.progress_context = active;
		active->run->failure = engine_run(&job, &active->run->result);
		pthread_mutex_lock(&pool->lock);
		active->done = true;
		while (pool->leading_done < pool->runs.count &&
		       pool->runs.items[pool->leading_done].done)
			pool->leading_done++;
		pthread_cond_broadcast(&pool->turn_changed);
	}
	pthread_mutex_unlock(&pool->lock);
}

static void work_on_threads(struct thread_pool *pool, size_t count)
{
	SCOPED_FREE struct thread *threads = xcalloc(count, sizeof(*threads));
	size_t started = 0;

	// This thread is one of them, and does all the work if no other can be started.
	while (started + 1 < count && thread_start(&threads[started], work, pool))
		started++;
	work(pool);
	while (started)
		thread_join(&threads[--started]);
}

static struct error *check_stdin_once(const run_list *runs)
{
	size_t uses = 0;

	ARRAY_EACH(run, *runs)
		uses += !strcmp(run->path, "-");
	return uses > 1 ? error_create(ERR_USAGE, "standard input can be only one of the traces")
			: NULL;
}

static bool is_one_of_the_traces(const run_list *runs, const char *path)
{
	ARRAY_EACH(run, *runs)
		if (run->path == path)
			return true;
	return false;
}

// Each run opens the files of the options for itself, and only the first would find a pipe full.
static struct error *check_no_shared_pipe(const struct options *options, const run_list *runs)
{
	if (!options || runs->count < 2)
		return NULL;
	ARRAY_EACH(option, options->given) {
		const char *path = option->value;

		if (option->spec->is_input && !is_one_of_the_traces(runs, path) &&
		    path_is_pipe(path))
			return error_remedy(error_create(ERR_USAGE,
							 "--%s cannot be a pipe for several traces",
							 option->spec->name),
					    "It is read once for each. Save it to a file first.");
	}
	return NULL;
}

struct error *run_each(struct job job, run_list *runs, struct result *stacked)
{
	struct thread_pool pool = {job, stacked, PTHREAD_MUTEX_INITIALIZER,
				   PTHREAD_COND_INITIALIZER};
	SCOPED_FREE char *name = xformat("%zu traces", runs->count);
	int64_t jobs = 0;

	TRY(options_int(job.options, "jobs", 1, &jobs));
	if (jobs)
		threads_set_limit((size_t)jobs);
	TRY(check_stdin_once(runs));
	TRY(check_no_shared_pipe(job.options, runs));
	ARRAY_EACH(run, *runs)
		ARRAY_PUSH(pool.runs, (struct active_run){{put_in_turn}, &pool, run});
	ARRAY_EACH(active, pool.runs) {
		if (stacked && stacked->sink) {
			active->run->result.sink = &active->sink;
			active->run->result.sink_table = stacked->sink_table;
		}
	}
	progress_init(&pool.progress, runs->count == 1 ? runs->items[0].path : name);
	work_on_threads(&pool, runs->count);
	progress_deinit(&pool.progress);
	free(pool.runs.items);
	ARRAY_EACH(run, *runs) {
		console_warnings(&run->result, run->path);
		if (run->failure && run->failure->code == ERR_USAGE)
			return TAKE(run->failure);
	}
	return NULL;
}

struct error *run_job(struct job job, struct result *result)
{
	struct run run = {.path = job.path, .result = *result};
	struct error *err = run_each(job, &(run_list){&run, 1, 1}, NULL);

	*result = run.result;
	return err ? err : run.failure;
}
