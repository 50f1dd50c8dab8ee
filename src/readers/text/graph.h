// The text of the function_graph tracer, from the kernel or from trace-cmd.
#pragma once

#include "readers/text/head.h"

// A line of the kernel's, in which every column but the last is optional:
//	time | cpu) comm-tid | flags | duration | call
// It is a funcgraph_entry or funcgraph_exit, or another event that stands in a comment.
bool graph_head_parse(struct str line, struct head *head);

// " 0)  sshd-1755  =>  <idle>-0": the CPU, and the task that comes.
bool graph_switch_parse(struct str line, struct head *head);

// A rule around such a line, or the arrow that marks an interrupt.
bool graph_is_decoration(struct str line);

// The FUNCTION_* arguments of "+ 12.5 us |    foo();". False if the text is of another shape.
bool graph_payload_decode(struct str text, union arg_value *args);
