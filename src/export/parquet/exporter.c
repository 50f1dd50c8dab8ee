// Runs every analysis in one pass, and writes each table as a file of one partition.
#include "export/exporter.h"

#include "base/units.h"
#include "export/parquet/intervals.h"
#include "export/parquet/partition.h"
#include "export/parquet/row_queue.h"

// A table on its way to its file.
struct stream {
	struct row_sink sink;
	struct column *columns;
	struct buffer *file;
	struct parquet_writer *writer;
	struct row_queue queue;
	int64_t rows; // once it is finished
	struct arena arena;
};

static void stream_deinit(struct stream *stream)
{
	row_queue_deinit(&stream->queue);
	parquet_writer_destroy(stream->writer);
	arena_deinit(&stream->arena);
}

static bool stream_put(struct row_sink *sink, UNUSED const struct table *table,
		       const union cell *row)
{
	return row_queue_add(&((struct stream *)sink)->queue, row);
}

static struct error *stream_finish(struct stream *stream)
{
	row_queue_finish(&stream->queue);
	stream->rows = parquet_writer_finish(stream->writer);
	return buffer_flush(stream->file);
}

static struct error *stream_init(struct stream *stream, struct partition *partition,
				 const struct table_spec *spec)
{
	stream->sink.put = stream_put;
	stream->columns = arena_alloc(&stream->arena, spec->column_count * sizeof(struct column));
	for (size_t i = 0; i < spec->column_count; i++) {
		struct column *column = &stream->columns[i];

		*column = spec->columns[i];
		// Readers would hide the column behind the label.
		if (labels_have_key(partition->labels, column->name))
			column->name =
				arena_format(&stream->arena, "%s_%s", spec->name, column->name)
					.data;
	}
	TRY(partition_add(partition, spec->name, &stream->file));
	stream->writer = parquet_writer_create(stream->columns, spec->column_count, stream->file);
	row_queue_init(&stream->queue, stream->writer, stream->columns, spec->column_count,
		       stream->file);
	return NULL;
}

static struct error *write_table(struct partition *partition, const struct table *table)
{
	CLEANUP(stream_deinit) struct stream stream = {0};

	TRY(stream_init(&stream, partition, &table->spec));
	for (size_t row = 0; row < table->row_count; row++)
		parquet_writer_add(stream.writer, table_row(table, row));
	return stream_finish(&stream);
}

static struct error *spare_columns(const struct labels *labels, const struct table_spec *spec)
{
	for (size_t i = 0; i < spec->column_count; i++)
		if (labels_have_key(labels, spec->columns[i].name))
			return error_remedy(
				error_create(ERR_USAGE, "--label %s would hide that column of `%s`",
					     spec->columns[i].name, spec->name),
				"Choose another key.");
	return NULL;
}

static struct error *analyse(struct job job, struct row_sink *events, struct row_sink *intervals,
			     struct result *result)
{
	static const struct option_spec histogram = {"histogram"}, cgroups = {"cgroup-table"};
	CLEANUP(options_deinit) struct options options = {0};
	ARRAY(const struct analysis *) all = {0};

	ARRAY_EACH(option, job.options->given)
		options_set(&options, option->spec, option->value);
	options_set(&options, &histogram, "");
	options_set(&options, &cgroups, "");
	ARRAY_PUSH(all, &intervals_capture);
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		ARRAY_PUSH(all, *analysis);
	ARRAY_PUSH(all, NULL);
	job.options = &options;
	job.analyses = all.items;
	job.argument = &(struct interval_request){intervals};
	job.lenient = true;
	result->sink = events;
	result->sink_table = "events";

	struct error *err = engine_run(&job, result);

	free(all.items);
	return err;
}

static struct error *write_partition(struct job job, struct partition *partition,
				     struct result *result)
{
	const struct table_spec *events_table = analysis_find("events")->tables[0];
	CLEANUP(stream_deinit) struct stream events = {0};
	CLEANUP(stream_deinit) struct stream intervals = {0};

	TRY(spare_columns(partition->labels, events_table));
	TRY(spare_columns(partition->labels, &intervals_table));
	TRY(stream_init(&events, partition, events_table));
	TRY(stream_init(&intervals, partition, &intervals_table));

	SCOPED(error) struct error *err = analyse(job, &events.sink, &intervals.sink, result);

	// A full disk stops the reading, and so comes before what the analyses made of that.
	TRY(stream_finish(&events));
	TRY(TAKE(err));
	TRY(stream_finish(&intervals));
	// A summary repeats tables of other analyses.
	ARRAY_EACH(table, result->tables)
		if (!partition_has(partition, (*table)->spec.name))
			TRY(write_table(partition, *table));
	result->remarks.count = 0; // they speak of tables that are not being shown
	result_remark(result, "wrote %s event%s, %s interval%s and %zu more tables",
		      format_count(events.rows).text, plural(events.rows),
		      format_count(intervals.rows).text, plural(intervals.rows),
		      partition->files.count - 2);
	return NULL;
}

static struct error *run(struct job job, const char *path, struct result *result)
{
	CLEANUP(labels_deinit) struct labels labels = {0};
	CLEANUP(partition_deinit) struct partition partition = {0};

	TRY(labels_init(&labels, job.options));
	TRY(partition_init(&partition, path, &labels));
	TRY(write_partition(job, &partition, result));
	return partition_commit(&partition);
}

const struct exporter parquet_exporter = {.name = "parquet", .takes_labels = true, .run = run};
