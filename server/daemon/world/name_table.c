#include "daemon/world/name_table.h"

#include <stdio.h>
#include <string.h>

#include "proto/limits.h"

struct name_table *name_table_create(void)
{
    static uint64_t last_epoch;
    struct name_table name_table = {.epoch = ++last_epoch, .holders = 1};
    ARRAY_RESERVE(name_table.text, 1);
    return memory_copy(&name_table, sizeof name_table);
}

void name_table_release(struct name_table *name_table)
{
    if (name_table && --name_table->holders == 0) {
        free(name_table->text.items);
        free(name_table);
    }
}

void name_table_add(struct name_table *name_table, const char *name, uint32_t id)
{
    enum { LONGEST_LINE = LIMIT_NAME_BYTES + 16 };
    ARRAY_RESERVE(name_table->text, name_table->text.count + LONGEST_LINE);
    name_table->text.count += (size_t)snprintf(name_table->text.items + name_table->text.count,
                                               LONGEST_LINE, "%u\t%s\n", id, name);
    name_table->lines++;
}

uint32_t name_table_find(const struct name_table *name_table, size_t size, const char *name)
{
    char ending[LIMIT_NAME_BYTES + 3];
    size_t length = (size_t)snprintf(ending, sizeof ending, "\t%s\n", name);
    const char *start = name_table->text.items, *last = NULL;
    for (const char *at = start; (at = memmem(at, size - (size_t)(at - start), ending, length));) {
        last = at++;
    }
    while (last && last > start && last[-1] != '\n') {
        last--;
    }
    return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}
