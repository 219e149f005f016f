#include "common/portal/screen_area.h"

#include "core/base/memory.h"

enum { GRID = 12 };
#define SLIVER 1e-6

const double screen_area_square[4][2] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};

typedef ARRAY(struct vec3) outline;

static struct affine in_camera(const struct camera *camera, const struct affine *frame)
{
    struct affine unturn = camera_unturn(camera);
    return camera_relative(camera, &unturn, *frame);
}

static void cut(outline *points, outline *spare, struct half_space kept)
{
    spare->count = 0;
    for (size_t i = 0; i < points->count; i++) {
        struct vec3 a = points->items[i], b = points->items[(i + 1) % points->count];
        double from = vec3_dot(kept.normal, a) - kept.offset,
               to = vec3_dot(kept.normal, b) - kept.offset;
        if (from >= 0) {
            ARRAY_PUSH(*spare, a);
        }
        if ((from >= 0) != (to >= 0)) {
            ARRAY_PUSH(*spare, vec3_add(a, vec3_scale(vec3_sub(b, a), from / (from - to))));
        }
    }
    outline swapped = *points;
    *points = *spare;
    *spare = swapped;
}

static struct screen_area measure_linear(const struct camera *camera, outline *points,
                                         outline *spare)
{
    cut(points, spare, (struct half_space){{0, 0, 1}, camera->near});
    cut(points, spare, (struct half_space){{0, 0, -1}, -camera->far});
    ARRAY_EACH (*points, point) {
        double pixel[2];
        lens_project(camera, (struct vec3){point->x, point->y, MAX(point->z, camera->near)}, pixel);
        *point = (struct vec3){pixel[0], pixel[1], 0};
    }
    cut(points, spare, (struct half_space){{1, 0, 0}, -0.5});
    cut(points, spare, (struct half_space){{0, 1, 0}, -0.5});
    cut(points, spare, (struct half_space){{-1, 0, 0}, 0.5 - camera->width});
    cut(points, spare, (struct half_space){{0, -1, 0}, 0.5 - camera->height});
    struct screen_area found = {
        .coverage = 0, .left = INFINITY, .top = INFINITY, .right = -INFINITY, .bottom = -INFINITY};
    for (size_t i = 0; i < points->count; i++) {
        struct vec3 a = points->items[i], b = points->items[(i + 1) % points->count];
        found = (struct screen_area){.coverage = found.coverage + vec3_cross(a, b).z,
                                     .left = MIN(found.left, a.x),
                                     .top = MIN(found.top, a.y),
                                     .right = MAX(found.right, a.x),
                                     .bottom = MAX(found.bottom, a.y)};
    }
    // A concave polygon that was cut away leaves edges that cancel but for their rounding.
    double pixels = fabs(found.coverage) / 2;
    found.coverage = pixels > SLIVER ? fmin(pixels / camera->width / camera->height, 1) : 0;
    return found;
}

static bool is_inside(const double (*polygon)[2], int count, struct vec3 point)
{
    bool inside = false;
    for (int i = 0, last = count - 1; i < count; last = i++) {
        const double *a = polygon[last], *b = polygon[i];
        inside ^= (a[1] > point.y) != (b[1] > point.y) &&
                  point.x < a[0] + (b[0] - a[0]) * (point.y - a[1]) / (b[1] - a[1]);
    }
    return inside;
}

// By a grid of rays. What slips between them is in view if it reaches into the cone around them.
static double estimate_coverage(const struct camera *camera, const struct affine *placed,
                                const double (*polygon)[2], int count, const outline *points)
{
    struct affine to_own = affine_inverse(placed);
    double met = 0, widest = 0;
    for (int i = 0; i < (GRID + 1) * (GRID + 1); i++) {
        int column = i % (GRID + 1), row = i / (GRID + 1);
        struct ray ray;
        if (!lens_ray(camera, (camera->width - 1.0) * column / GRID,
                      (camera->height - 1.0) * row / GRID, &ray)) {
            widest = MAX(widest, camera->lens.max_angle_deg * M_PI / 180);
            continue;
        }
        struct ray own = {affine_column(&to_own, 3), affine_direction(&to_own, ray.direction)};
        double range = -own.origin.z / own.direction.z;
        bool hit = range >= camera->near && range <= camera->far &&
                   is_inside(polygon, count, ray_point(&own, range));
        met += hit * (column % GRID ? 1 : 0.5) * (row % GRID ? 1 : 0.5);
        widest = MAX(widest, lens_angle(ray.direction));
    }
    struct vec3 centre = affine_column(placed, 3);
    double radius = 0, distance = vec3_length(centre);
    ARRAY_EACH (*points, point) {
        radius = MAX(radius, vec3_length(vec3_sub(*point, centre)));
    }
    bool reaches =
        radius >= distance || lens_angle(centre) - asin(radius / distance) < 1.01 * widest;
    return met > 0 ? met / (GRID * GRID) : reaches ? SLIVER : 0;
}

static outline outline_of(const struct affine *placed, const double (*polygon)[2], int count,
                          const struct half_space *beyond)
{
    outline points = {0}, spare = {0};
    for (int i = 0; i < count; i++) {
        ARRAY_PUSH(points, affine_point(placed, (struct vec3){polygon[i][0], polygon[i][1], 0}));
    }
    if (beyond) {
        cut(&points, &spare, *beyond);
    }
    free(spare.items);
    return points;
}

struct screen_area screen_area_of(const struct camera *camera, const struct affine *frame,
                                  const double (*polygon)[2], int count,
                                  const struct half_space *beyond)
{
    struct affine placed = in_camera(camera, frame);
    outline points = outline_of(&placed, polygon, count, beyond), spare = {0};
    struct screen_area found =
        lens_is_linear(camera)
            ? measure_linear(camera, &points, &spare)
            : (struct screen_area){.coverage =
                                       estimate_coverage(camera, &placed, polygon, count, &points)};
    free(points.items);
    free(spare.items);
    return found;
}

struct screen_area screen_area_by_rays(const struct rays *rays, const struct affine *frame,
                                       const struct half_space *beyond)
{
    struct affine placed = in_camera(rays->camera, frame);
    outline points = outline_of(&placed, screen_area_square, 4, beyond);
    struct vec3 normals[8],
        front = vec3_cross(affine_column(&placed, 0), affine_column(&placed, 1));
    double side = vec3_dot(front, affine_column(&placed, 3)) < 0 ? -1 : 1, area[4] = {0};
    for (size_t i = 0; i < points.count; i++) {
        normals[i] =
            vec3_scale(vec3_cross(points.items[i], points.items[(i + 1) % points.count]), side);
    }
    double coverage = points.count > 0 ? rays_within(rays, normals, (int)points.count, area) : 0;
    free(points.items);
    return (struct screen_area){
        .coverage = coverage, .left = area[0], .top = area[1], .right = area[2], .bottom = area[3]};
}

double screen_area_facing(const struct camera *camera, const struct affine *frame)
{
    struct affine placed = in_camera(camera, frame);
    struct vec3 towards = camera_is_orthographic(camera) ? (struct vec3){0, 0, 1}
                                                         : vec3_unit(affine_column(&placed, 3));
    return fmin(-vec3_dot(towards, affine_column(&placed, 2)), 1);
}

struct half_space screen_area_behind(const struct camera *camera, const struct affine *frame)
{
    struct affine placed = in_camera(camera, frame);
    struct vec3 normal = vec3_scale(affine_column(&placed, 2), -1);
    return (struct half_space){normal, vec3_dot(normal, affine_column(&placed, 3))};
}
