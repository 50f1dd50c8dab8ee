#include "causes/common/victims.h"

#include "model/subject.h"

void problems_deinit(struct problems *problems)
{
	intern_deinit(&problems->keys);
	free(problems->all.items);
	free(problems->of_task.items);
}

void problems_add(struct problems *problems, const struct findings *findings, struct str key,
		  const struct task *victim, int64_t ns)
{
	uint32_t id = intern_id(&problems->keys, key);
	struct problem *problem = &ARRAY_AT(problems->all, id);
	int order = !problem->worst ? 1
				    : COMPARE(task_is_subject(findings->model, victim),
					      task_is_subject(findings->model, problem->worst));

	ARRAY_AT(problems->of_task, victim->index) = id + 1;
	problem->victims++;
	accumulate(&problem->ns, ns);
	if (order > 0 || (!order && ns > problem->worst_ns)) {
		problem->worst = victim;
		problem->worst_ns = ns;
	}
}

const struct problem *problem_of(struct problems *problems, const struct task *task)
{
	uint32_t id = ARRAY_AT(problems->of_task, task->index);

	return id ? &problems->all.items[id - 1] : NULL;
}

struct phrase name_stem(const struct task *task)
{
	struct str name = str_head(task->original->name, sizeof(struct phrase) - 1);
	struct phrase stem = {0};
	size_t length = 0;

	for (size_t i = 0; i < name.length; i++)
		if (!is_digit(name.data[i]) && name.data[i])
			stem.text[length++] = name.data[i];
	return length > 1 ? stem : phrase_format("%d", task->original->tid);
}

void tell_victims(struct findings *findings, const struct problem *problem)
{
	TELL(findings, "%s", TASK_TEXT(findings, problem->worst));
	if (problem->victims > 1)
		TELL(findings, " and %s other task%s",
		     format_count((int64_t)problem->victims - 1).text,
		     plural((int64_t)problem->victims - 1));
}
