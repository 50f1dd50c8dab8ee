// The names that OpenStack has for this machine's VMs, from Keystone v3 and Nova.
#pragma once

#include "record/vm_threads.h"

struct openstack_access {
	const char
		*rc_path; // an openrc file, or NULL. What it does not set comes from OS_* variables
	const char *password; // overrides both; may be NULL
	int64_t timeout_ns; // for all the requests together; 0 for the default, 30 s
};

// Sets `server_name` in each thread whose uuid the cloud knows. Without a uuid to ask about, it
// contacts nobody. Missing credentials are ERR_NO_ANSWER. After any error, the names that were
// found by then stay. No error holds a password or a token.
struct error *openstack_name_threads(const struct openstack_access *access,
				     struct vm_threads *threads) MUST_USE;
