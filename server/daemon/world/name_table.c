#include "daemon/world/name_table.h"

#include <stdio.h>
#include <string.h>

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

uint32_t roster_find(const struct roster *roster, size_t size, const char *name)
{
    char ending[LIMIT_NAME_BYTES + 3];
    size_t length = (size_t)snprintf(ending, sizeof ending, "\t%s\n", name);
    const char *start = roster->text.items, *last = NULL;
    for (const char *at = start; (at = memmem(at, size - (size_t)(at - start), ending, length));) {
        last = at++;
    }
    while (last && last > start && last[-1] != '\n') {
        last--;
    }
    return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}
