/// What `stack` has found: where each thread of some processes was at one moment.
#pragma once

#include "calls/event.h"
#include "trace/signature.h"

struct stack_frame {
	char *function; ///< As it is shown. This and all other texts may hold any byte.
	const char *module;
	uint64_t address; ///< In that file, or else in the process.
	const char *file; ///< NULL if it is not known.
	uint32_t line;
	bool is_inlined;
	struct signature *signature; ///< NULL if its parameters are not known.
	struct values arguments;
};

struct stack_symbol {
	uint64_t address, size;
	char *name;
};

struct stack_process {
	int pid;
	char *command_line;
	VEC(struct stack_symbol) symbols; ///< Those that arguments point at.
};

struct stack_thread {
	struct stack_process *process;
	uint64_t id;
	bool is_goroutine;
	char name[16];
	const char *call; ///< The system call that it sleeps in, or NULL.
	char *lock;	  ///< The name or address of the one that it waits for, or NULL.
	int awaited;	  ///< The thread that holds that, or else whose end it waits for; or 0.
	bool awaited_has_ended;
	bool is_inherited; ///< The lock is a copy, which a fork made while another process's thread
			   ///< held it.
	bool is_cut;	   ///< It has more frames than were read.
	VEC(struct stack_frame) frames; ///< Innermost first.
};

struct stack_survey {
	VEC(struct stack_process *) processes;
	VEC(struct stack_thread) threads;
};
