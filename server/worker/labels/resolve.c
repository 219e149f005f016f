// A row is taken as runs of one triangle, in steps that have hardly a branch: where triangles are
// small, guessing wrongly where a run ends would cost more than all the arithmetic.
#include "worker/labels/resolve.h"

#include "core/base/simd.h"

// A ray at right angles to the axis is given this cosine, so that its depth is not 0, and still
// tells its distance. Clients rely on the value; see docs/labels.md.
#define LEAST_COSINE 1e-7

// Pixels are written this many at a time, past the end of their run. The next run mends that.
enum { BLOCK = 8, MOST_RUNS = 256, LANES = 4 };

// Four lanes whatever the processor, since it is doubles that set the pace.
typedef double doubles __attribute__((vector_size(8 * LANES)));
typedef int64_t longs __attribute__((vector_size(8 * LANES)));
typedef float floats __attribute__((vector_size(4 * LANES)));

// The planes of the runs' triangles: normal . point = distance. Through a plain lens, the normal's
// product with the ray of column u is step u + base.
struct planes {
    double normal[3][MOST_RUNS], distance[MOST_RUNS], step[MOST_RUNS], base[MOST_RUNS];
    double nearest[MOST_RUNS], furthest[MOST_RUNS]; // The ranges that a point on it can have.
};

struct run {
    const struct draw_item *item; // NULL where nothing was hit.
    const uint32_t *corners;
    uint32_t triangle;
    int first, end;
};

struct resolving {
    struct draw_item *const *items;
    const struct camera *camera;
    const struct rays *rays;
    bool plain, wide; // The lens.
    double per_fx, per_fy;
    struct run runs[MOST_RUNS + LANES];
    int count;
};

static inline uint64_t key_of(const uint32_t *sample)
{
    uint64_t key;
    memcpy(&key, sample, sizeof key);
    return key;
}

// A bit for each of the next `count` samples that differs from the one before it.
static inline unsigned changes_in(const uint32_t *samples, int channels, int count)
{
    unsigned changes = 0;
#ifdef __AVX2__
    if (channels == 2 && count == BLOCK) {
        for (int i = 0; i < BLOCK; i += 4) {
            __m256i same =
                _mm256_cmpeq_epi64(_mm256_loadu_si256((const void *)(samples + 2 * i)),
                                   _mm256_loadu_si256((const void *)(samples + 2 * i - 2)));
            changes |= (unsigned)_mm256_movemask_pd((__m256d)same) << i;
        }
        return ~changes & 0xff;
    }
#endif
    for (int i = 0; i < count; i++, samples += channels) {
        changes |= (unsigned)(key_of(samples) != key_of(samples - channels)) << i;
    }
    return changes;
}

// Lists the runs from `column` on, and returns where they end.
static int find_runs(struct resolving *resolving, const uint32_t *row, int channels, int column)
{
    const int width = resolving->camera->width;
    int starts[MOST_RUNS + 1], count = 1;
    starts[0] = column++;
    while (column < width && count <= MOST_RUNS - BLOCK) {
        int here = MIN(BLOCK, width - column);
        unsigned changes = changes_in(row + column * channels, channels, here);
        for (int i = 0; changes && i < BLOCK; i++) {
            starts[count] = column + i;
            count += (int)(changes >> i & 1);
        }
        column += here;
    }
    starts[count] = column;
    for (int i = 0; i < count; i++) {
        const uint32_t *sample = row + starts[i] * channels;
        const struct draw_item *item = sample[0] ? resolving->items[sample[0] - 1] : NULL;
        const uint32_t *corners = item ? item->mesh->shape.triangles + 3 * (size_t)sample[1] : NULL;
        __builtin_prefetch(corners);
        resolving->runs[i] = (struct run){.item = item,
                                          .corners = corners,
                                          .triangle = sample[1],
                                          .first = starts[i],
                                          .end = starts[i + 1]};
    }
    resolving->count = count;
    return column;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a suffix.
#define EACH_LANE(values, member)                                                      \
    {                                                                                  \
        (values)[0] member, (values)[1] member, (values)[2] member, (values)[3] member \
    }
// NOLINTEND(bugprone-macro-parentheses)

// The corners of four runs' triangles in the camera's frame, with the sums of item_corners.
static inline void find_corners(const struct run *runs, doubles corners[3][3])
{
    static const float nowhere[3];
    const struct affine *to_camera[LANES];
    const float *positions[3][LANES];
    float stretches[LANES], any = 0;
    for (int lane = 0; lane < LANES; lane++) {
        const struct draw_item *item = runs[lane].item;
        to_camera[lane] = item ? &item->to_camera : &affine_identity;
        any += fabsf(stretches[lane] = item ? item->record->stretch : 0);
        for (int i = 0; i < 3; i++) {
            positions[i][lane] =
                item ? item->mesh->shape.positions + 3 * (size_t)runs[lane].corners[i] : nowhere;
        }
    }
    doubles own[3][3];
    for (int i = 0; i < 3; i++) {
        for (int axis = 0; axis < 3; axis++) {
            own[i][axis] = (doubles)EACH_LANE(positions[i], [axis]);
        }
        for (int lane = 0; any > 0 && lane < LANES; lane++) {
            own[i][2][lane] += copysign(1, own[i][2][lane]) * stretches[lane];
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        doubles m[4];
        for (int i = 0; i < 4; i++) {
            m[i] = (doubles)EACH_LANE(to_camera, ->m[axis][i]);
        }
        for (int i = 0; i < 3; i++) {
            corners[i][axis] = m[0] * own[i][0] + m[1] * own[i][1] + m[2] * own[i][2] + m[3];
        }
    }
}

#define LANE_BY_LANE(a, op, b)                                                             \
    {                                                                                      \
        EITHER(a, op, b, 0), EITHER(a, op, b, 1), EITHER(a, op, b, 2), EITHER(a, op, b, 3) \
    }
#define EITHER(a, op, b, i) ((a)[i] op(b)[i] ? (a)[i] : (b)[i])
#define LESSER(a, b) SIMD_PICK_AVX2(_mm256_min_pd(a, b), ((doubles)LANE_BY_LANE(a, <, b)))
#define GREATER(a, b) SIMD_PICK_AVX2(_mm256_max_pd(a, b), ((doubles)LANE_BY_LANE(a, >, b)))

// The NaN of a triangle with no area becomes `high`.
static inline void clamp(doubles *values, double low, double high)
{
    const doubles lows = low - (doubles){0}, highs = high - (doubles){0};
    *values = LESSER(*values, highs);
    *values = GREATER(*values, lows);
}

static inline __attribute__((always_inline)) void measure(const struct resolving *resolving,
                                                          int first, int row, struct planes *planes)
{
    const struct camera *camera = resolving->camera;
    doubles p[3][3], normal[3];
    find_corners(resolving->runs + first, p);
    for (int axis = 0; axis < 3; axis++) {
        int a = (axis + 1) % 3, b = (axis + 2) % 3;
        normal[axis] =
            (p[1][a] - p[0][a]) * (p[2][b] - p[0][b]) - (p[1][b] - p[0][b]) * (p[2][a] - p[0][a]);
    }
    doubles distance = normal[0] * p[0][0] + normal[1] * p[0][1] + normal[2] * p[0][2];
    doubles x = normal[0] * resolving->per_fx,
            y = (normal[1] - x * camera->skew) * resolving->per_fy;
    doubles base = y * row + (normal[2] - x * camera->cx - y * camera->cy);
    memcpy(planes->distance + first, &distance, sizeof distance);
    memcpy(planes->step + first, &x, sizeof x);
    memcpy(planes->base + first, &base, sizeof base);
    for (int axis = 0; axis < 3 && !resolving->plain; axis++) {
        memcpy(planes->normal[axis] + first, &normal[axis], sizeof *normal);
    }
    // A driver may give a triangle a pixel centre that is just outside it.
    doubles nearest = LESSER(p[0][2], p[1][2]), furthest = GREATER(p[0][2], p[1][2]);
    nearest = LESSER(nearest, p[2][2]);
    furthest = GREATER(furthest, p[2][2]);
    if (resolving->wide) { // Its ranges are not depths.
        nearest = (doubles){0};
        furthest = nearest + camera->far;
    }
    clamp(&nearest, camera->near, camera->far);
    clamp(&furthest, camera->near, camera->far);
    memcpy(planes->nearest + first, &nearest, sizeof nearest);
    memcpy(planes->furthest + first, &furthest, sizeof furthest);
}

// Turns the products of rays with a run's normal into the ranges at which they meet its plane.
static inline void find_ranges(const struct planes *planes, int run, double distance,
                               doubles *values)
{
    *values = (doubles)((longs)(distance / *values) & INT64_MAX);
    clamp(values, planes->nearest[run], planes->furthest[run]);
}

// Works out a block from `column` on, and keeps `count` of its pixels. Either image may be NULL,
// here and below.
static inline void fill_plain(const struct planes *planes, int run, int column, int count,
                              float *restrict depth, double *restrict ranges)
{
    for (int i = 0; i < BLOCK && i < count; i += LANES) {
        doubles z =
            planes->step[run] * ((doubles){0, 1, 2, 3} + (double)(column + i)) + planes->base[run];
        find_ranges(planes, run, planes->distance[run], &z);
        floats single = __builtin_convertvector(z, floats);
        size_t kept = (size_t)MIN(count - i, LANES);
        if (depth) {
            memcpy(depth + column + i, &single, kept * sizeof *depth);
        }
        if (ranges) {
            memcpy(ranges + column + i, &z, kept * sizeof *ranges);
        }
    }
}

static void fill_by_ray(const struct resolving *resolving, const struct planes *planes, int run,
                        int column, int row, float *depth, double *ranges)
{
    struct vec3 normal = {planes->normal[0][run], planes->normal[1][run], planes->normal[2][run]};
    struct ray ray;
    rays_at(resolving->rays, column, row, &ray);
    doubles values = (doubles){0} + vec3_dot(normal, ray.direction);
    find_ranges(planes, run, planes->distance[run] - vec3_dot(normal, ray.origin), &values);
    double range = values[0];
    if (depth) {
        depth[column] = (float)(range * (fabs(ray.direction.z) < LEAST_COSINE ? LEAST_COSINE
                                                                              : ray.direction.z));
    }
    if (ranges) {
        ranges[column] = range;
    }
}

static inline __attribute__((always_inline)) void
resolve_depth(struct resolving *resolving, bool plain, int row, float *depth, double *ranges)
{
    const struct run *runs = resolving->runs;
    const int width = resolving->camera->width, count = resolving->count;
    struct planes planes;
    memset(resolving->runs + count, 0, (LANES - 1) * sizeof *runs);
    for (int i = 0; i < count; i += LANES) {
        measure(resolving, i, row, &planes);
    }
    for (int i = 0; i < count; i++) {
        int column = runs[i].first, end = runs[i].end;
        if (!runs[i].item) {
            if (depth) {
                memset(depth + column, 0, (size_t)(end - column) * sizeof *depth);
            }
            continue;
        }
        for (; column < end && !plain; column++) {
            fill_by_ray(resolving, &planes, i, column, row, depth, ranges);
        }
        for (; column < end && column + BLOCK <= width; column += BLOCK) {
            fill_plain(&planes, i, column, BLOCK, depth, ranges);
        }
        if (column < end) {
            fill_plain(&planes, i, column, end - column, depth, ranges);
        }
    }
}

static void resolve_samples(const struct resolving *resolving, struct visibility_sample *samples)
{
    for (const struct run *run = resolving->runs; run < resolving->runs + resolving->count; run++) {
        struct visibility_sample sample = {run->item ? run->item->number : 0, run->triangle};
        for (int column = run->first; column < run->end; column++) {
            samples[column] = sample;
        }
    }
}

static void resolve_ids(const struct resolving *resolving, uint32_t *ids)
{
    const int width = resolving->camera->width;
    for (const struct run *run = resolving->runs; run < resolving->runs + resolving->count; run++) {
        const uint32_t id = run->item ? run->item->record->id : 0;
        int column = run->first, end = run->end;
        for (; column < end && column + BLOCK <= width; column += BLOCK) {
            for (int i = 0; i < BLOCK; i++) {
                ids[column + i] = id;
            }
        }
        for (; column < end; column++) {
            ids[column] = id;
        }
    }
}

static void resolve_colors(const struct resolving *resolving, uint8_t *colors)
{
    for (const struct run *run = resolving->runs; run < resolving->runs + resolving->count; run++) {
        const uint32_t color = run->item ? run->item->annotation : 0;
        for (uint8_t *pixel = colors + 3 * run->first, *end = colors + 3 * run->end; pixel < end;
             pixel += 3) {
            pixel[0] = (uint8_t)(color >> 16);
            pixel[1] = (uint8_t)(color >> 8);
            pixel[2] = (uint8_t)color;
        }
    }
}

void FOR_THIS_CPU(resolve_labels)(const struct visibility_sink *sink,
                                  const struct visibility_band *band)
{
    const struct label_images *images = (const struct label_images *)sink;
    const struct camera *camera = images->rays.camera;
    struct resolving resolving;
    resolving.items = band->items;
    resolving.camera = camera;
    resolving.rays = &images->rays;
    resolving.plain = lens_is_plain(camera);
    resolving.wide = lens_is_wide(camera);
    resolving.per_fx = 1 / camera->fx;
    resolving.per_fy = 1 / camera->fy;
    const size_t width = (size_t)camera->width;
    for (int i = 0; i < band->rows; i++) {
        const uint32_t *samples = band->samples + (size_t)i * width * (size_t)band->channels;
        size_t start = (size_t)(band->first_row + i) * width;
        for (int column = 0; column < camera->width;) {
            column = find_runs(&resolving, samples, band->channels, column);
            if (images->instance) {
                resolve_ids(&resolving, images->instance + start);
            }
            if (images->instance_color) {
                resolve_colors(&resolving, images->instance_color + 3 * start);
            }
            if (images->samples) {
                resolve_samples(&resolving, images->samples + start);
            }
            float *depth = images->depth ? images->depth + start : NULL;
            if (depth && !images->ranges && resolving.plain) { // The usual case has its own copy.
                resolve_depth(&resolving, true, band->first_row + i, depth, NULL);
            } else if (depth || images->ranges) {
                resolve_depth(&resolving, resolving.plain, band->first_row + i, depth,
                              images->ranges ? images->ranges + start : NULL);
            }
        }
    }
}
