// Writing that survives interruptions and short writes.
#pragma once
#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

#include "core/base/memory.h"

// On failure errno says why.
static inline bool output_write(int file, struct bytes data)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t count = write(file, data.data + done, data.size - done);
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += MAX(count, 0);
    }
    return true;
}
