#include "worker/plan/classic_shadows.h"

#include "common/camera/region.h"
#include "worker/plan/draw_plan.h"

#define WIDEST_DEG 80.0
#define SLOPE_BIAS 1.5     // In texels of the whole map.
#define DEPTH_BIAS 0x1p-22 // Of the range of its depth.
#define COARSE_BIAS 0.3    // In texels of a coarser one, for surfaces that curve towards the light.

enum { MOST_CORNERS = 32 };

// The whole map has a rim of one texel, in which nothing is drawn.
static struct camera whole_map(const struct classic_view *classic,
                               const struct classic_light *light)
{
    const struct classic *settings = classic->classic;
    const struct camera *viewer = classic->view->bounds->whole;
    const bool spot = light->cutoff_deg >= 0;
    const double angle = fmin(fmax(light->cutoff_deg * settings->shadow_scale, 1e-3), WIDEST_DEG);
    const int size = settings->shadow_size - 2;
    const double focal = size / 2.0 / (spot ? tan(angle * M_PI / 180) : settings->shadow_reach);
    return (struct camera){.width = size,
                           .height = size,
                           .fx = focal,
                           .fy = focal,
                           .cx = (size - 1) / 2.0,
                           .cy = (size - 1) / 2.0,
                           .near = viewer->near,
                           .far = viewer->far,
                           .pose = classic_light_pose(classic, light),
                           .lens.kind = spot ? LENS_PINHOLE : LENS_ORTHOGRAPHIC};
}

// A flat mesh, such as a floor, that has the middle of nothing behind it. It would fill the map.
static bool shades_nothing(const struct frame *frame, const struct camera *map,
                           const struct instance *flat)
{
    const struct affine for_normals = affine_for_normals(&flat->to_world);
    const struct vec3 point = affine_point(&flat->to_world, vec3_from_floats(flat->mesh->centre));
    const struct vec3 onwards = camera_is_orthographic(map)
                                    ? affine_column(&map->pose, 2)
                                    : vec3_sub(point, affine_column(&map->pose, 3));
    struct vec3 back = vec3_unit(affine_column(&for_normals, 2));
    back = vec3_scale(back, copysign(1, vec3_dot(back, onwards)));
    ARRAY_EACH (frame->instances, other) {
        const struct vec3 middle =
            affine_point(&other->to_world, vec3_from_floats(other->mesh->centre));
        if (vec3_dot(back, vec3_sub(middle, point)) > 1e-4) {
            return false;
        }
    }
    return true;
}

static void list_casters(const struct classic_view *classic, const struct camera *map,
                         struct draw_list *list)
{
    enum { MOST_TRIED = 8 }; // Each try goes through all instances.
    draw_plan_list(list, classic->evaluator, classic->frame,
                   (struct list_params){.camera = map, .purpose = PURPOSE_SHADOW});
    size_t kept = 0, tried = 0;
    ARRAY_EACH (list->items, item) {
        if (item->half.z > 0 || tried++ >= MOST_TRIED ||
            !shades_nothing(classic->frame, map, item->instance)) {
            list->items.items[kept++] = *item;
        }
    }
    list->items.count = kept;
}

// Sutherland and Hodgman, "Reentrant Polygon Clipping", 1974. Returns the corners that are left.
static int clip_polygon(struct vec3 corners[MOST_CORNERS], int count, struct half_space space)
{
    struct vec3 kept[MOST_CORNERS];
    int left = 0;
    for (int i = 0; i < count && left + 2 <= MOST_CORNERS; i++) {
        const struct vec3 from = corners[i], to = corners[(i + 1) % count];
        const double first = vec3_dot(space.normal, from) - space.offset,
                     second = vec3_dot(space.normal, to) - space.offset;
        if (first >= 0) {
            kept[left++] = from;
        }
        if ((first >= 0) != (second >= 0)) {
            kept[left++] = vec3_add(from, vec3_scale(vec3_sub(to, from), first / (first - second)));
        }
    }
    memcpy(corners, kept, (size_t)left * sizeof *kept);
    return left;
}

struct window {
    double low[2], high[2];
};

// The texels on which fall the corners of a convex solid, each of whose faces is on one of
// `planes`. It lies within `bounds`.
static struct window project_solid(const struct half_space *planes, int count, struct box bounds,
                                   const struct camera *map)
{
    const struct affine to_map = affine_inverse(&map->pose);
    const struct vec3 middle = box_centre(bounds);
    const double reach = vec3_length(box_half(bounds));
    struct window window = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (int face = 0; face < count; face++) {
        const double length = vec3_length(planes[face].normal);
        const struct vec3 normal = vec3_scale(planes[face].normal, 1 / length);
        const double gap = planes[face].offset / length - vec3_dot(normal, middle);
        const struct affine axes =
            affine_looking_along(normal, vec3_add(middle, vec3_scale(normal, gap)));
        struct vec3 corners[MOST_CORNERS];
        int left = fabs(gap) <= reach ? 4 : 0;
        for (int i = 0; i < left; i++) {
            corners[i] = affine_point(
                &axes, (struct vec3){i % 3 ? reach : -reach, i < 2 ? reach : -reach, 0});
        }
        for (int other = 0; other < count && left > 0; other++) {
            left = other == face ? left : clip_polygon(corners, left, planes[other]);
        }
        for (int i = 0; i < left; i++) {
            const struct vec3 point = affine_point(&to_map, corners[i]);
            const double scale = map->fx / (camera_is_orthographic(map) ? 1 : fmax(point.z, 1e-12));
            const double texel[] = {point.x * scale + map->cx, point.y * scale + map->cy};
            for (int axis = 0; axis < 2; axis++) {
                window.low[axis] = fmin(window.low[axis], texel[axis]);
                window.high[axis] = fmax(window.high[axis], texel[axis]);
            }
        }
    }
    return window;
}

// Where the view, the light's cone and the box around everything meet.
static struct window readable_part(const struct classic_view *classic, const struct camera *map)
{
    struct box all = box_empty;
    ARRAY_EACH (classic->frame->instances, instance) {
        all = box_union(all, box_transformed(mesh_bounds(instance->mesh, instance->record->stretch),
                                             &instance->to_world));
    }
    all = box_grown(all, 1e-6 * vec3_length(box_half(all)));
    struct camera endless = *map;
    endless.far = INFINITY;
    const struct region regions[] = {region_of(classic->view->camera), region_of(&endless)};
    struct half_space planes[6 + 2 * COUNT_OF(regions->planes)];
    int count = 0;
    for (; count < 6; count++) {
        const struct vec3 inwards =
            vec3_scale(affine_column(&affine_identity, count % 3), count < 3 ? 1 : -1);
        planes[count] =
            (struct half_space){inwards, vec3_dot(inwards, count < 3 ? all.low : all.high)};
    }
    for (int i = 0; i < 2; i++) {
        memcpy(planes + count, regions[i].planes, (size_t)regions[i].count * sizeof *planes);
        count += regions[i].count;
    }
    return project_solid(planes, count, all, map);
}

// The texels of the whole map that a pixel spans, at the nearest caster.
static double texels_in_pixel(const struct classic_view *classic, const struct camera *map,
                              const struct draw_list *casters)
{
    const struct camera *camera = classic->view->camera;
    const struct affine to_map = affine_inverse(&map->pose);
    const struct vec3 eye = affine_point(&to_map, affine_column(&camera->pose, 3));
    double least = INFINITY;
    ARRAY_EACH (casters->items, item) {
        const double distance = fmax(vec3_length(vec3_sub(item->centre, eye)), item->radius / 4);
        least =
            fmin(least, (camera_is_orthographic(camera) ? 1 : distance) /
                            (camera_is_orthographic(map) ? 1 : fmax(item->centre.z, item->radius)));
    }
    return least * map->fx / fmax(camera->fx, camera->fy);
}

// How many of the whole map's texels one that is drawn spans. The edges of shadows are a larger
// share of a small picture, so that gets more texels for each pixel.
static int choose_step(const struct classic_view *classic, const struct camera *map,
                       const struct draw_list *casters, const double sides[2])
{
    const struct camera *camera = classic->view->camera;
    const double side = sqrt((double)camera->width * camera->height);
    const double share = fmin(sqrt(side / 1000), 1);
    const double fine_enough = floor(share * texels_in_pixel(classic, map, casters));
    const double affordable = ceil(sqrt(sides[0] * sides[1]) / (1.5 * side / share));
    const double fitting = ceil(fmax(sides[0], sides[1]) / (CLASSIC_MAP_SIDE - 2));
    const int coarsest = map->width / 16;
    return (int)fmax(fmin(fmax(fine_enough, affordable), coarsest), fitting);
}

static void describe_map(const struct classic_view *classic, const struct camera *map, int step,
                         struct classic_light_uniforms *block)
{
    const struct affine unturn = camera_unturn(map);
    const struct affine to_map = camera_relative(map, &unturn, classic->view->camera->pose);
    const bool spot = !camera_is_orthographic(map);
    const double size = classic->classic->shadow_size;
    for (int i = 0; i < 12; i++) {
        block->to_map[i / 4][i % 4] = (float)to_map.m[i / 4][i % 4];
    }
    const double rows[3][4] = {
        {map->fx, map->fx * size / (size - 2), SLOPE_BIAS / step + (step > 1 ? COARSE_BIAS : 0)},
        {map->cx, map->cy, DEPTH_BIAS * (spot ? 1 / map->near : map->far),
         spot ? 1 / map->far : -map->far},
        {map->width, map->height, map->near}};
    for (int i = 0; i < 4; i++) {
        block->map_lens[i] = (float)rows[0][i];
        block->map_centre[i] = (float)rows[1][i];
        block->map_size[i] = (float)rows[2][i];
    }
}

bool classic_shadow_plan(struct classic_view *classic, int number, struct camera *camera,
                         struct draw_list *list)
{
    const struct camera whole = *camera = whole_map(classic, classic->lights[number]);
    list_casters(classic, camera, list);
    if (list->items.count == 0) {
        return false;
    }
    struct pixel_box cast = list->items.items->pixels;
    ARRAY_EACH (list->items, item) {
        cast = pixel_box_union(cast, item->pixels);
    }
    const struct window read = readable_part(classic, &whole);
    const double margin = 2; // The map is read at a slightly larger scale than it is drawn at.
    const double low[] = {fmax(cast.left, floor(read.low[0] - margin)),
                          fmax(cast.top, floor(read.low[1] - margin))};
    const double sides[] = {fmin(cast.right, ceil(read.high[0] + margin)) + 1 - low[0],
                            fmin(cast.bottom, ceil(read.high[1] + margin)) + 1 - low[1]};
    if (!(sides[0] > 0 && sides[1] > 0)) {
        return false;
    }
    // Coarse texels keep to a grid, so that still shadows do not creep as the window moves.
    const int step = choose_step(classic, &whole, list, sides);
    const int left = (int)low[0] / step, top = (int)low[1] / step;
    camera->width = (int)(low[0] + sides[0] - 1) / step + 1 - left;
    camera->height = (int)(low[1] + sides[1] - 1) / step + 1 - top;
    camera->fx = camera->fy = whole.fx / step;
    camera->cx = (whole.cx + 0.5) / step - 0.5 - left;
    camera->cy = (whole.cy + 0.5) / step - 0.5 - top;
    list_casters(classic, camera, list);
    describe_map(classic, camera, step, &classic->direct.uniforms.lights[number]);
    return true;
}
