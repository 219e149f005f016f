// Whole writes to a file, and the small files in which the kernel says things.
#pragma once
#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

#include "core/base/memory.h"

// Reads the numbers that begin the first line, and returns how many there were.
int file_read_numbers(const char *path, double *numbers, int most);

static inline bool file_write_at(int fd, uint64_t offset, struct bytes data)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t count = pwrite(fd, data.data + done, data.size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}
