#include "world/roster.h"

#include <stdio.h>

#include "proto/limits.h"

struct roster *roster_create(void)
{
    static uint64_t last_epoch;
    struct roster roster = {.epoch = ++last_epoch, .holders = 1};
    ARRAY_RESERVE(roster.text, 1);
    return memory_copy(&roster, sizeof roster);
}

void roster_release(struct roster *roster)
{
    if (roster && --roster->holders == 0) {
        free(roster->text.items);
        free(roster);
    }
}

void roster_add(struct roster *roster, const char *name, uint32_t id)
{
    enum { LONGEST_LINE = LIMIT_NAME_BYTES + 16 };
    ARRAY_RESERVE(roster->text, roster->text.count + LONGEST_LINE);
    roster->text.count += (size_t)snprintf(roster->text.items + roster->text.count, LONGEST_LINE,
                                           "%u\t%s\n", id, name);
    roster->lines++;
}
