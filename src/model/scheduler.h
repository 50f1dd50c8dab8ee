// The scheduler's rules, for model.c alone. Each acts at `model->now_ns`. A `cpu` is the event's,
// or NULL if it has none; its `last_ns` is still that of the event before.
#pragma once

#include "model/model.h"

void scheduler_switch(struct model *model, struct cpu *cpu, const struct event *ev);
void scheduler_half_switch(struct model *model, struct cpu *cpu, const struct event *ev);
void scheduler_slice(struct model *model, struct cpu *cpu, const struct event *ev);
void scheduler_wake(struct model *model, struct cpu *cpu, const struct event *ev);
void scheduler_migrate(struct model *model, const struct event *ev);

// Opens a gap on one CPU, or on all for NO_ID.
void scheduler_lose(struct model *model, int32_t number);

// Ends the life of a task whose tid is taken by a new one.
void scheduler_retire(struct model *model, struct task *task);
void scheduler_finish(struct model *model);

struct cpu *scheduler_add_cpu(struct model *model, int32_t number);

// The slow path to an event's CPU: it is new, or comes out of a gap, or the event names none.
struct cpu *scheduler_watch(struct model *model, const struct event *ev);
