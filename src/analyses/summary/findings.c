#include "analyses/summary/findings.h"

#include "base/escape.h"

enum { MOST_OF_A_KIND = 3, MOST_CULPRITS = 2 };

static void carry_option(const struct summary *summary, struct buffer *line, const char *name)
{
	const char *value;

	for (size_t i = 0; (value = options_nth(summary->context->options, name, i)); i++) {
		buffer_format(line, "%s--%s ", line->length ? " " : "", name);
		escape_shell(line, str_from(value));
	}
}

void finding_add(struct summary *summary, struct finding finding, const char *command,
		 const char *arguments)
{
	SCOPED_BUFFER struct buffer line = {0};

	buffer_text(&line, arguments);
	if (strcmp(command, "why") != 0 && strcmp(command, "info") != 0) {
		carry_option(summary, &line, "from");
		carry_option(summary, &line, "to");
	}
	if (!strcmp(command, "why") || !strcmp(command, "latency"))
		carry_option(summary, &line, "arch");
	if (!strcmp(command, "profile")) {
		carry_option(summary, &line, "kallsyms");
		carry_option(summary, &line, "symfs");
	}
	finding.command = context_command(summary->context, summary->result, command,
					  buffer_view(&line).data);
	finding.text = arena_copy(&summary->result->arena, buffer_view(&summary->text));
	finding.order = summary->findings.count;
	summary->text.length = 0;
	ARRAY_PUSH(summary->findings, finding);
}

void finding_add_stall(struct summary *summary, struct finding finding,
		       const struct interval *stall)
{
	if (!stall) {
		finding_add(summary, finding, "tasks",
			    phrase_format("--task %d", finding.task->tid).text);
		return;
	}
	finding.cpu = stall->cpu;
	finding.start_ns = stall->start_ns;
	finding.duration_ns = interval_ns(stall);
	finding_add(summary, finding, "why", phrase_why_arguments(stall).text);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->order, b->order);
}

size_t findings_rank(struct summary *summary)
{
	struct finding *findings = summary->findings.items;
	size_t count = summary->findings.count, kept = 0;

	sort_items(findings, count, sizeof(*findings), compare_findings);
	if (summary->result->keeps_lesser_rows)
		return 0;
	for (size_t i = 0; i < count; i++) {
		size_t alike = 0;

		for (size_t before = 0; before < kept; before++)
			alike += !strcmp(findings[before].kind, findings[i].kind);
		if (alike < (findings[i].comes_in_flocks ? 1 : MOST_OF_A_KIND))
			findings[kept++] = findings[i];
	}
	summary->findings.count = kept;
	return count - kept;
}

const struct task *say_culprits(struct summary *summary, const struct waiter *waiter)
{
	size_t count = 0;

	while (waiter && count < MIN(waiter->charges.count, MOST_CULPRITS) &&
	       (!count || waiter->charges.items[count].ns >= waiter->wait_ns / 10))
		count++;
	for (size_t i = 0; i < count; i++) {
		const struct charge *charge = &waiter->charges.items[i];

		SAY(summary, i ? " and %s%s behind %s" : ", %s%s of it behind %s",
		    waiter->charges_are_partial && charge->ns >= waiter->wait_ns / 100 ? "at least "
										       : "",
		    phrase_percent(charge->ns, waiter->wait_ns).text,
		    phrase_task(summary->context, task_at(summary, charge->culprit)).text);
	}
	return count ? task_at(summary, waiter->charges.items[0].culprit) : NULL;
}
