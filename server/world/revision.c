#include "world/revision.h"

static struct snapshot_table share_table(struct revision *revision, const struct table *table)
{
    uint64_t list =
        revision->snapshot + sizeof(struct snapshot) + revision->chunks.count * sizeof(uint64_t);
    uint64_t *offsets = arena_at(revision->params.store->arena, list);
    ARRAY_EACH (table->chunks, chunk) {
        (*chunk)->holders++;
        *offsets++ = (*chunk)->offset;
        ARRAY_PUSH(revision->chunks, *chunk);
    }
    return (struct snapshot_table){list, table->count, table->params.chunk_rows};
}

static struct revision *create(const struct world *world)
{
    size_t chunks = world->records.chunks.count + world->proxies.chunks.count;
    struct revision revision = {
        .number = world->revision,
        .roster = world->roster,
        .roster_size = world->roster->text.count,
        .holders = 1,
        .params = world->records.params,
        .snapshot_bytes = sizeof(struct snapshot) + chunks * sizeof(uint64_t),
    };
    revision.roster->holders++;
    revision.snapshot = table_take_block(&revision.params, revision.snapshot_bytes);
    struct snapshot *snapshot = arena_at(world->store->arena, revision.snapshot);
    snapshot->environment = world->environment;
    snapshot->proxy_mode = world->proxy_mode;
    snapshot->records = share_table(&revision, &world->records);
    snapshot->proxies = share_table(&revision, &world->proxies);
    return memory_copy(&revision, sizeof revision);
}

struct revision *revision_hold(struct world *world)
{
    if (!world->current) {
        world->current = create(world);
    }
    world->current->holders++;
    return world->current;
}

void revision_release(struct revision *revision)
{
    if (!revision || --revision->holders > 0) {
        return;
    }
    ARRAY_EACH (revision->chunks, chunk) {
        chunk_release(*chunk);
    }
    table_give_block(&revision->params, revision->snapshot, revision->snapshot_bytes);
    roster_release(revision->roster);
    free(revision->chunks.items);
    free(revision);
}
