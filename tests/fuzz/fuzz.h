/// What the libFuzzer targets share.
#pragma once

#include "base/error.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/// Frees `error`, and returns whether there was none. A refusal must say something.
static inline bool accepted(struct error *error)
{
	bool none = !error;
	assert(none || *error->message);
	error_free(error);
	return none;
}

/// The caller closes the result.
static inline int file_holding(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	ssize_t written = write(fd, data, size);
	assert(written == (ssize_t)size);
	return fd;
}
