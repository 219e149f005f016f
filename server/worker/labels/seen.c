#include "worker/labels/seen.h"

#include "common/portal/screen_area.h"
#include "core/base/team.h"
#include "worker/labels/block.h"
#include "worker/trace/packet.h"

// A portal in the camera's frame.
struct crossing {
    const struct portal_row *row;
    struct affine carry;
    struct vec3 inwards;
    struct tracer *past; // Or NULL.
};

struct following {
    const struct visibility_buffer *visibility;
    const struct job *job;
    const struct past_tracers *past;
    const struct seen_images *images;
    struct surface_lens lens;
    struct crossing crossings[LIMIT_BOUNCES]; // Those of the last block, by bounce.

    // The block in hand.
    vint pixels;
    vhalf forward[2]; // The z of each ray's direction, as it leaves the camera.
};

static const struct portal_row *passable(const struct job *job, const struct instance *instance)
{
    const struct portal_row *row = instance->portal;
    return row && portal_is_open(row, job->fixed_tiers) && row->style.mode != PORTAL_MODE_MONITOR
               ? row
               : NULL;
}

static const struct crossing *crossing_of(struct following *following, const struct portal_row *row,
                                          int bounce)
{
    const struct camera *camera = following->visibility->camera;
    struct crossing *crossing = &following->crossings[bounce];
    if (crossing->row != row) {
        struct affine unturn = camera_unturn(camera);
        *crossing = (struct crossing){
            .row = row,
            .carry = camera_relative(camera, &unturn, affine_multiply(&row->carry, &camera->pose)),
            .inwards = screen_area_behind(camera, &row->frame).normal,
            .past = row->past ? following->past->get(following->past->context, row->past) : NULL};
    }
    return crossing;
}

// Every view along a path has the tier of its first portal. Labels outlast a budget's `off`.
static enum tier tier_of(const struct following *following, const struct portal_row *first)
{
    const struct frame *frame = following->visibility->tracer->frame;
    const struct portal_row *rows = (const void *)(frame->arena + frame->snapshot->portals);
    return MAX(following->job->portal_tiers[first - rows], TIER_LOW);
}

static void record(const struct following *following, const struct tracer *tracer,
                   const struct packet_hits *hits, unsigned lanes, unsigned met, int bounces)
{
    const struct seen_images *images = following->images;
    EACH_LANE (lane, lanes) {
        const size_t pixel = (size_t)following->pixels[lane];
        const struct draw_item *item = met >> lane & 1 ? hits->items[lane] : NULL;
        images->bounces[pixel] = (uint8_t)bounces;
        images->instance[pixel] = item ? item->record->id : 0;
        images->depth[pixel] =
            item ? (float)(LANE_OF(hits->ranges, lane) * LANE_OF(following->forward, lane)) : 0;
        if (images->labels) {
            images->labels[pixel] = item ? tracer_label(tracer, item) : 0;
        }
    }
}

// Rays that have come the same way, and what they have met.
struct path {
    struct tracer *tracer;
    enum tier tier;
    int bounces;
    struct packet packet;
    struct packet_hits hits;
};

// Takes those of `lanes` that have met a portal through it. The range goes on counting along the
// unfolded path.
// NOLINTNEXTLINE(misc-no-recursion): bounces are counted.
static void follow(struct following *following, const struct path *path, unsigned lanes)
{
    const struct camera *camera = following->visibility->camera;
    while (lanes && path->bounces < path->tracer->frame->snapshot->max_bounces) {
        const struct draw_item *item = path->hits.items[__builtin_ctz(lanes)];
        unsigned own = 0;
        for (int i = 0; i < SIMD_LANES; i++) {
            own |= (unsigned)(path->hits.items[i] == item) << i;
        }
        own &= lanes;
        lanes &= ~own;
        const struct portal_row *row = passable(following->job, item->instance);
        if (!row) {
            continue;
        }
        const struct crossing *crossing = crossing_of(following, row, path->bounces);
        struct path next = {.tracer = crossing->past ? crossing->past : path->tracer,
                            .tier = path->bounces > 0 ? path->tier : tier_of(following, row),
                            .bounces = path->bounces + 1};
        const bool clips = portal_clips(&row->style, next.tier);
        unsigned entering = 0;
        EACH_HALF(h)
        {
            const vhalf pace = ddot(dsplat(crossing->inwards), path->packet.direction[h]);
            const vhalf end = path->hits.ranges[h] + row->style.view_distance / pace;
            entering |= own & hbits(pace > 0, h);
            next.packet.origin[h] = dmoved(&crossing->carry, path->packet.origin[h]);
            next.packet.direction[h] = dturned(&crossing->carry, path->packet.direction[h]);
            next.packet.from[h] =
                clips ? path->hits.ranges[h] + PORTAL_SKIN_M / pace : hsplat(camera->near);
            next.packet.to[h] = hselect(end < camera->far, end, hsplat(camera->far));
        }
        unsigned met = packet_cast(next.tracer, row, &next.packet, entering, &next.hits);
        record(following, next.tracer, &next.hits, entering, met, next.bounces);
        follow(following, &next, met);
    }
}

static void follow_block(struct following *following, int left, int top)
{
    const struct visibility_buffer *visibility = following->visibility;
    const struct block block = block_at(visibility, left, top);
    const struct draw_item *items[SIMD_LANES] = {0};
    unsigned lanes = 0;
    for (unsigned rest = block.inside & vbits(block.instances != 0), own; rest; rest &= ~own) {
        const int32_t instance = block.instances[__builtin_ctz(rest)];
        const struct draw_item *item = visibility_item(visibility, (uint32_t)instance);
        own = rest & vbits(block.instances == instance);
        EACH_LANE (lane, item->instance->portal ? own : 0) {
            items[lane] = item;
            lanes |= 1u << lane;
        }
    }
    if (!lanes) {
        return;
    }
    struct path path = {.tracer = visibility->tracer};
    struct surface_points origins;
    memcpy(path.hits.items, items, sizeof items);
    block_ranges(visibility, &block, path.hits.ranges);
    surface_points_at(&following->lens, block.columns, block.rows, (vhalf[2]){0}, &origins);
    EACH_HALF(h)
    {
        path.packet.origin[h] = origins.point[h];
        path.packet.direction[h] = origins.direction[h];
        following->forward[h] = origins.direction[h].z;
    }
    following->pixels = block.pixels;
    follow(following, &path, lanes);
}

static void follow_strip(void *context, int number, int member)
{
    (void)member;
    struct following following = *(const struct following *)context;
    const struct camera *camera = following.visibility->camera;
    for (int top = number * STRIP_ROWS; top < MIN((number + 1) * STRIP_ROWS, camera->height);
         top += BLOCK_ROWS) {
        for (int left = 0; left < camera->width; left += BLOCK_COLUMNS) {
            follow_block(&following, left, top);
        }
    }
}

void FOR_THIS_CPU(seen_follow)(const struct visibility_buffer *visibility, const struct job *job,
                               const struct past_tracers *past, const struct seen_images *images)
{
    const struct frame *frame = visibility->tracer->frame;
    const struct portal_row *rows = (const void *)(frame->arena + frame->snapshot->portals);
    struct following following = {.visibility = visibility,
                                  .job = job,
                                  .past = past,
                                  .images = images,
                                  .lens = surface_lens_of(&visibility->rays)};
    // The rasteriser's fill rule: a ray passes a hair to the right of and below a pixel's centre.
    following.lens.cx -= 2e-7;
    following.lens.cy -= 1e-7;
    bool looks_back = false; // Only this thread may make the frames of earlier snapshots.
    for (uint32_t i = 0; i < frame->snapshot->portal_count; i++) {
        looks_back |= rows[i].past != 0;
    }
    const int strips = frame->snapshot->portal_count > 0 ? block_strips(visibility->camera) : 0;
    for (int i = 0; looks_back && i < strips; i++) {
        follow_strip(&following, i, 0);
    }
    team_run(looks_back ? 0 : strips, follow_strip, &following);
}
