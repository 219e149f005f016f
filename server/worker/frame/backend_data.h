// A back end's own copy of a mesh or an image begins with this, and goes when the original does.
#pragma once
#include <stddef.h>

struct backend_data {
    void (*destroy)(struct backend_data *data);
    size_t bytes; // That it takes in this process.
};

static inline void backend_data_destroy(struct backend_data *data)
{
    if (data) {
        data->destroy(data);
    }
}
