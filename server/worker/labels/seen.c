#include "worker/labels/seen.h"

#include "common/portal/screen_area.h"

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
    struct crossing crossings[LIMIT_BOUNCES]; // Those of the last pixel, by bounce.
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

// The range goes on counting along the unfolded path. Returns how many portals were crossed.
static int follow(struct following *following, struct ray ray, struct hit *hit, uint32_t *label)
{
    const struct camera *camera = following->visibility->camera;
    struct tracer *tracer = following->visibility->tracer;
    enum tier tier = tier_of(following, hit->item->instance->portal);
    int bounces = 0;
    for (const struct portal_row *row;
         hit->item && bounces < tracer->frame->snapshot->max_bounces &&
         (row = passable(following->job, hit->item->instance));
         bounces++) {
        const struct crossing *crossing = crossing_of(following, row, bounces);
        double pace = vec3_dot(crossing->inwards, ray.direction);
        if (!(pace > 0)) {
            break;
        }
        ray = (struct ray){affine_point(&crossing->carry, ray.origin),
                           affine_direction(&crossing->carry, ray.direction)};
        tracer = crossing->past ? crossing->past : tracer;
        tracer_cast_through(tracer, row, &ray,
                            portal_clips(&row->style, tier) ? hit->range + PORTAL_SKIN_M / pace
                                                            : camera->near,
                            fmin(hit->range + row->style.view_distance / pace, camera->far), hit);
    }
    *label = hit->item ? tracer_label(tracer, hit->item) : 0;
    return bounces;
}

void seen_follow(const struct visibility_buffer *visibility, const struct job *job,
                 const struct past_tracers *past, const struct seen_images *images)
{
    const struct instance *instances = visibility->tracer->frame->instances.items;
    struct following following = {.visibility = visibility, .job = job, .past = past};
    struct surface_point surface = {0};
    size_t pixel = 0;
    for (int row = 0; row < visibility->camera->height; row++) {
        for (int column = 0; column < visibility->camera->width; column++, pixel++) {
            uint32_t instance = visibility->samples[pixel].instance;
            struct ray probe;
            if (instance == 0 || !passable(job, &instances[instance - 1]) ||
                !visibility_point(visibility, column, row, &surface) ||
                !visibility_probe(visibility, column, row, &probe)) {
                continue;
            }
            struct hit hit = {.item = surface.item, .range = surface.range};
            uint32_t label;
            images->bounces[pixel] = (uint8_t)follow(&following, probe, &hit, &label);
            if (images->bounces[pixel] > 0) {
                images->instance[pixel] = hit.item ? hit.item->record->id : 0;
                images->depth[pixel] = hit.item ? (float)(hit.range * probe.direction.z) : 0;
            }
            if (images->labels) {
                images->labels[pixel] = label;
            }
        }
    }
}
