#include "daemon/world/revisions/revision.h"

#include "daemon/world/internal.h"
#include "daemon/world/outdoors/generation.h"

struct snapshot_table revision_share_table(struct revision *revision, const struct table *table)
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

static void hold_images(const struct revision *revision, int change)
{
    for (size_t i = 0; i < COUNT_OF(revision->images); i++) {
        store_hold(revision->params.store, revision->images[i], change);
    }
}

static struct revision *create(struct world *world, bool with_past)
{
    size_t chunks = world->records.chunks.count + world->proxies.chunks.count +
                    world->keypoints.chunks.count + world->joints.chunks.count +
                    outdoors_chunks(world);
    size_t tables_end = sizeof(struct snapshot) + chunks * sizeof(uint64_t);
    struct revision revision = {
        .number = world->revision,
        .name_table = world->name_table,
        .name_table_size = world->name_table->text.count,
        .loads = world->loads,
        .labels = world->labels,
        .label_count = world->labels->names.count,
        .time = world->time,
        .holders = 1,
        .images = {world->photo, world->environment_image, world->sky_image},
        .params = world->records.params,
        .reflectors = {reflectors_hold(world->reflectors[0]),
                       reflectors_hold(world->reflectors[1])},
        .generation = generation_hold(world->generation),
        .snapshot_bytes = tables_end + outdoors_rows_bytes(world) + portal_rows_bytes(world),
    };
    revision.name_table->holders++;
    revision.labels->holders++;
    hold_images(&revision, 1);
    revision.snapshot = table_take_block(&revision.params, revision.snapshot_bytes);
    struct snapshot *snapshot = arena_at(world->store->arena, revision.snapshot);
    static uint64_t last_serial;
    snapshot->serial = ++last_serial;
    snapshot->time = world->time;
    snapshot->lighting = own_lights_added(world);
    snapshot->classic = world->classic;
    revision.classic = world->classic.on;
    snapshot->background = world->background;
    snapshot->skinned_proxies = world->skinned_proxies;
    snapshot->proxy_mode = world->proxy_mode;
    snapshot->records = revision_share_table(&revision, &world->records);
    snapshot->proxies = revision_share_table(&revision, &world->proxies);
    snapshot->keypoints = revision_share_table(&revision, &world->keypoints);
    snapshot->joints = revision_share_table(&revision, &world->joints);
    outdoors_write(world, &revision, revision.snapshot + tables_end);
    portal_rows_write(world, &revision, with_past,
                      revision.snapshot + tables_end + outdoors_rows_bytes(world));
    return memory_copy(&revision, sizeof revision);
}

const struct portal_row *revision_portals(const struct revision *revision, size_t *count)
{
    const struct snapshot *snapshot = arena_at(revision->params.store->arena, revision->snapshot);
    *count = snapshot->portal_count;
    return arena_at(revision->params.store->arena, snapshot->portals);
}

size_t revision_size(const struct revision *revision)
{
    const struct snapshot *snapshot = arena_at(revision->params.store->arena, revision->snapshot);
    return snapshot->records.count +
           1000 * (size_t)(snapshot->terrain_count + snapshot->scatter_count);
}

struct revision *revision_for_history(struct world *world)
{
    return create(world, false);
}

bool revision_affordable(const struct world *world, struct error *err)
{
    enum { SLACK_BYTES = 4 << 20 };
    for (const struct ledger *ledger = world->ledger; ledger && !world->current;
         ledger = ledger->parent) {
        if (ledger->used > ledger->limit + ledger->limit / 8 + SLACK_BYTES) {
            return error_fail(
                err, ERROR_LIMIT_EXCEEDED,
                "so many states of the world are held, by clients or by waiting captures, that "
                "memory is over its limit of %zu MB (%s); release them or let them finish",
                ledger->limit >> 20, ledger->flag);
        }
    }
    return true;
}

struct revision *revision_hold(struct world *world)
{
    if (!world->current) {
        world->current = create(world, true);
    }
    world->current->holders++;
    return world->current;
}

// NOLINTNEXTLINE(misc-no-recursion): a state of the history has no past.
void revision_release(struct revision *revision)
{
    if (!revision || --revision->holders > 0) {
        return;
    }
    ARRAY_EACH (revision->chunks, chunk) {
        chunk_release(*chunk);
    }
    table_give_block(&revision->params, revision->snapshot, revision->snapshot_bytes);
    hold_images(revision, -1);
    name_table_release(revision->name_table);
    labels_release(revision->labels);
    ARRAY_EACH (revision->past, past) {
        revision_release(*past);
    }
    reflectors_release(revision->reflectors[0]);
    reflectors_release(revision->reflectors[1]);
    generation_release(revision->generation);
    free(revision->past.items);
    free(revision->chunks.items);
    free(revision);
}
