// The scheduler's rules, for model.c alone. Each acts at `model->now_ns`. The `last_ns` of
// `model->cpu` is still that of the event before.
#pragma once

#include "model/model.h"

// `self` is the model.
void scheduler_switch(void *self, const struct event *ev);
void scheduler_half_switch(void *self, const struct event *ev);
void scheduler_slice(void *self, const struct event *ev);
void scheduler_wake(void *self, const struct event *ev);
void scheduler_migrate(void *self, const struct event *ev);

// Before an EV_EXEC applies: gives a thread that called exec its leader's tid.
void scheduler_exec(struct model *model, const struct event *ev);

// The same, earlier, for an event that says that the CPU runs `tid`. False if that is no exited
// leader of the task that runs there.
bool scheduler_follow_exec(struct model *model, const struct cpu *cpu, int32_t tid) RARE;

// Applies an EV_SUSPEND or an EV_LOST, and returns whether the machine may be suspended after it.
// While it may, every event is first shown to `suspend_see_event`.
bool suspend_see_step(struct model *model, const struct event *ev);
void suspend_see_event(struct model *model);

// Opens a gap on one CPU, or on all for NO_ID.
void scheduler_lose(struct model *model, int32_t number);

// For an event that names another task than the one that its CPU is thought to run.
// False if the event is to take no effect.
bool scheduler_meet_stranger(struct model *model, struct cpu *cpu, const struct event *ev) RARE;

// Ends the life of a task whose tid is taken by a new one.
void scheduler_retire(struct model *model, struct task *task);
void scheduler_finish(struct model *model);

struct cpu *scheduler_add_cpu(struct model *model, int32_t number);

// The slow path to an event's CPU: it is new, or comes out of a gap, or the event names none.
struct cpu *scheduler_watch(struct model *model, const struct event *ev);
