// perfwhiz's names for the threads of VMs: COMM.TYPE, or a name from OpenStack in place of COMM.
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "record/vm_threads.h"

// Starts zeroed.
struct vm_names {
	struct vm_threads threads;
	struct intern made;
	struct buffer scratch;
};

void vm_names_deinit(struct vm_names *names);

// For `struct cdict_request`: `self` is a `struct vm_names`. Other threads keep their `comm`.
struct str vm_names_rename(void *self, int32_t tid, struct str comm);
