#include "daemon/arrange/place.h"

#include "core/base/random.h"

enum { TRIES = 24 }; // Between two steps of growth.
#define GROWTH 1.04
#define GAP 0.01 // Left between neighbours, as a share of the smaller one's radius.

// A convex polygon on the ground: the points p with dot(p - at, sides[i]) <= reach[i].
struct outline {
    struct vec3 at, sides[REST_SIDES], corners[REST_SIDES]; // Corners are relative to `at`.
    const double *reach;
    double radius;
};

static struct vec3 turned(struct vec3 v, struct vec3 heading)
{
    return (struct vec3){v.x * heading.x - v.y * heading.y, v.x * heading.y + v.y * heading.x, 0};
}

// Returns the area.
static double outline_init(struct outline *outline, const double *reach, struct vec3 heading)
{
    *outline = (struct outline){.reach = reach};
    struct vec3 step = rest_side(1);
    double area = 0;
    for (int i = 0; i < REST_SIDES; i++, heading = turned(heading, step)) {
        double ahead = (reach[(i + 1) % REST_SIDES] - reach[i] * step.x) / step.y;
        double behind = (reach[(i + REST_SIDES - 1) % REST_SIDES] - reach[i] * step.x) / step.y;
        outline->sides[i] = heading;
        outline->corners[i] = turned((struct vec3){reach[i], ahead, 0}, heading);
        outline->radius = fmax(outline->radius, vec3_length(outline->corners[i]));
        area += reach[i] * fmax(ahead + behind, 0) / 2;
    }
    return area;
}

static bool beyond_a_side(const struct outline *a, const struct outline *b, double gap)
{
    struct vec3 offset = vec3_sub(b->at, a->at);
    for (int i = 0; i < REST_SIDES; i++) {
        double room = vec3_dot(offset, a->sides[i]) - a->reach[i] - gap;
        int corner = 0;
        while (corner < REST_SIDES && room + vec3_dot(b->corners[corner], a->sides[i]) > 0) {
            corner++;
        }
        if (corner == REST_SIDES) {
            return true;
        }
    }
    return false;
}

static bool outline_is_clear(const struct outline *outlines, size_t index)
{
    const struct outline *a = &outlines[index];
    for (const struct outline *b = outlines; b < a; b++) {
        double gap = GAP * fmin(a->radius, b->radius), far = a->radius + b->radius + gap;
        struct vec3 offset = vec3_sub(a->at, b->at);
        if (vec3_dot(offset, offset) < far * far && !beyond_a_side(a, b, gap) &&
            !beyond_a_side(b, a, gap)) {
            return false;
        }
    }
    return true;
}

static struct vec3 random_heading(uint64_t *stream)
{
    double angle = 2 * M_PI * random_next(stream);
    return (struct vec3){cos(angle), sin(angle), 0};
}

void place_resting(struct resting_item *items, size_t count, uint32_t seed, double density)
{
    uint64_t stream = random_stream(seed, 0);
    struct outline *outlines = memory_zeroed(count, sizeof *outlines);
    double area = 0, largest = 1e-30;
    for (size_t i = 0; i < count; i++) {
        double own = outline_init(&outlines[i], items[i].rest.reach, random_heading(&stream));
        area += own / (items[i].spread * items[i].spread);
        largest = fmax(largest, outlines[i].radius);
    }
    double radius = fmax(sqrt(area / density / M_PI), largest / 100);
    for (size_t i = 0; i < count; i++) {
        struct outline *outline = &outlines[i];
        int tries = 0;
        do {
            radius *= ++tries % TRIES == 0 ? GROWTH : 1;
            double out = items[i].spread * radius * sqrt(random_next(&stream));
            outline->at = vec3_scale(random_heading(&stream), out);
        } while (!outline_is_clear(outlines, i));
        struct vec3 x = outline->sides[0], at = outline->at;
        struct affine slide = {{{x.x, -x.y, 0, at.x}, {x.y, x.x, 0, at.y}, {0, 0, 1, 0}}};
        items[i].rest.pose = affine_multiply(&slide, &items[i].rest.pose);
    }
    free(outlines);
}

// Shoemake's method: every rotation is equally likely.
static struct affine random_rotation(uint64_t *stream)
{
    double share = random_next(stream);
    struct vec3 a = vec3_scale(random_heading(stream), sqrt(share));
    struct vec3 b = vec3_scale(random_heading(stream), sqrt(1 - share));
    return affine_from_parts((struct vec3){0}, (double[]){a.x, a.y, b.x, b.y},
                             (struct vec3){1, 1, 1});
}

static bool path_is_clear(const struct flying_item *items, size_t index)
{
    const struct flying_item *a = &items[index];
    for (const struct flying_item *b = items; b < a; b++) {
        struct vec3 offset = vec3_sub(a->start, b->start), drift = vec3_sub(a->path, b->path);
        double closing = -vec3_dot(offset, drift);
        double nearest = closing > 0 ? MIN(closing / vec3_dot(drift, drift), 1) : 0;
        if (vec3_length(vec3_add(offset, vec3_scale(drift, nearest))) < a->radius + b->radius) {
            return false;
        }
    }
    return true;
}

void place_flying(struct flying_item *items, size_t count, uint32_t seed, struct vec3 half_size)
{
    uint64_t stream = random_stream(seed, 0);
    double height = 2 * half_size.z;
    for (size_t i = 0; i < count; i++) {
        struct flying_item *item = &items[i];
        struct affine course = random_rotation(&stream);
        item->path = vec3_scale(affine_column(&course, 0), item->travel);
        item->pose = random_rotation(&stream);
        int tries = 0;
        do {
            height = ++tries % TRIES == 0 ? GROWTH * height + item->radius / 8 : height;
            struct vec3 middle;
            middle.x = (2 * random_next(&stream) - 1) * half_size.x;
            middle.y = (2 * random_next(&stream) - 1) * half_size.y;
            middle.z = random_next(&stream) * height - half_size.z;
            item->start = vec3_sub(middle, vec3_scale(item->path, 0.5));
        } while (!path_is_clear(items, i));
        affine_set_column(&item->pose, 3,
                          vec3_sub(item->start, affine_direction(&item->pose, item->centre)));
    }
}
