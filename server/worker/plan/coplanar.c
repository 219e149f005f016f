#include "worker/plan/coplanar.h"

#include <string.h>

#define CELLS_PER_UNIT 500.0

enum { PAIRWISE_FACES = 64 };

struct plane {
    struct vec3 normal; // Away from the camera.
    double distance;
};

struct face {
    struct plane plane;
    struct vec3 anchor; // A point on it, near its item.
    struct draw_item *item;
    uint32_t facet;
};

// Sorting by this brings parallel faces together, nearest first.
struct face_key {
    uint64_t order;
    struct face *face;
};

// In the world's axes, and off the round numbers, so that the usual directions are mid-cell.
static uint32_t direction_cell(const struct camera *camera, struct vec3 normal)
{
    struct vec3 world = affine_direction(&camera->pose, normal);
    const double parts[] = {world.x, world.y, world.z};
    uint32_t cell = 0;
    for (int i = 0; i < 3; i++) {
        cell = cell << 10 | (uint32_t)(parts[i] * CELLS_PER_UNIT + 511.618);
    }
    return cell;
}

static void add_faces(struct coplanar *coplanar, struct draw_item *item, bool orthographic)
{
    const struct mesh *mesh = item->mesh;
    const struct model_facet *facets = mesh->shape.facets;
    struct affine for_normals = affine_for_normals(&item->to_camera);
    struct vec3 middle = vec3_from_floats(mesh->centre);
    for (uint32_t i = 0; i < mesh->shape.facet_count; i++) {
        double height = facets[i].offset - vec3_dot(facets[i].normal, middle);
        struct vec3 anchor =
            affine_point(&item->to_camera, vec3_add(middle, vec3_scale(facets[i].normal, height)));
        struct vec3 normal = vec3_unit(affine_direction(&for_normals, facets[i].normal));
        double distance = vec3_dot(normal, anchor);
        double away = orthographic ? normal.z * item->radius : distance, side = away < 0 ? -1 : 1;
        if ((item->seen_from_outside && away * height > 0) ||
            !(fabs(away) > 1e-12 * item->radius)) {
            continue;
        }
        struct plane plane = {vec3_scale(normal, side), distance * side};
        ARRAY_PUSH(coplanar->faces,
                   (struct face){.plane = plane, .anchor = anchor, .item = item, .facet = i});
    }
}

static int compare_keys(const void *left, const void *right)
{
    const struct face_key *a = left, *b = right;
    if (a->order != b->order) {
        return ORDER_OF(a->order, b->order);
    }
    int order = item_order(a->face->item, b->face->item);
    return order != 0 ? order : ORDER_OF(a->face->facet, b->face->facet);
}

static void sort_faces(struct coplanar *coplanar, const struct camera *camera)
{
    coplanar->keys.count = 0;
    ARRAY_EACH (coplanar->faces, face) {
        float distance = (float)face->plane.distance;
        uint32_t bits;
        memcpy(&bits, &distance, sizeof bits);
        bits = signbit(distance) ? ~bits : bits | 1u << 31; // Now they order as the floats do.
        uint64_t cell = direction_cell(camera, face->plane.normal);
        ARRAY_PUSH(coplanar->keys, (struct face_key){cell << 32 | bits, face});
    }
    ARRAY_SORT(coplanar->keys, compare_keys);
}

// How far the smaller face can be from the larger one's plane.
static double separation(const struct face *a, const struct face *b)
{
    const struct face *small = a->item->radius < b->item->radius ? a : b,
                      *large = small == a ? b : a;
    return fabs(vec3_dot(large->plane.normal, small->anchor) - large->plane.distance) +
           vec3_length(vec3_sub(a->plane.normal, b->plane.normal)) * small->item->radius;
}

static bool coincide(const struct face *a, const struct face *b)
{
    return separation(a, b) <= coplanar_tolerance(a->item, b->item);
}

// The driver moves vertices by a fraction of a pixel, and rounds them to floats.
static bool may_be_confused(const struct face *a, const struct face *b, const struct camera *camera)
{
    double furthest =
        fmin(a->item->centre.z + a->item->radius, b->item->centre.z + b->item->radius);
    double blur =
        (camera_is_orthographic(camera) ? 1 : furthest) / (64 * fmin(camera->fx, camera->fy)) +
        1e-6 * (furthest + a->item->radius + b->item->radius);
    return b->plane.distance - a->plane.distance <= blur;
}

static bool may_overlap(const struct draw_item *a, const struct draw_item *b)
{
    return a != b && a->pixels.left <= b->pixels.right && b->pixels.left <= a->pixels.right &&
           a->pixels.top <= b->pixels.bottom && b->pixels.top <= a->pixels.bottom &&
           vec3_length(vec3_sub(a->centre, b->centre)) <= 1.01 * (a->radius + b->radius);
}

// In a crowd, trying every pair would cost more than assuming the worst.
static bool meets_another(const struct face_key *key, const struct face_key *group, size_t count)
{
    for (size_t i = 0; i < count && count <= PAIRWISE_FACES; i++) {
        if (may_overlap(key->face->item, group[i].face->item)) {
            return true;
        }
    }
    return count > PAIRWISE_FACES;
}

static void share_plane(const struct face_key *group, size_t count)
{
    const struct face *largest = group[0].face;
    for (size_t i = 1; i < count; i++) {
        largest = group[i].face->item->radius > largest->item->radius ? group[i].face : largest;
    }
    for (size_t i = 0; i < count; i++) {
        if (meets_another(&group[i], group, count)) {
            group[i].face->item->coplanar = true;
            group[i].face->plane = largest->plane;
        }
    }
}

// Settles a run of parallel faces, each of which may be confused with the next.
static void settle(const struct face_key *run, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        run[i].face->item->planar |= meets_another(&run[i], run, count);
    }
    for (size_t start = 0, end = 1; end <= count; end++) {
        if (end == count || !coincide(run[start].face, run[end].face)) {
            share_plane(run + start, end - start);
            start = end;
        }
    }
}

static struct depth_plane depth_plane_of(const struct face *face, const struct camera *camera)
{
    bool orthographic = camera_is_orthographic(camera);
    struct vec3 n =
        vec3_scale(face->plane.normal,
                   orthographic ? -1 / face->plane.normal.z : camera->near / face->plane.distance);
    n.z = orthographic ? face->plane.distance / face->plane.normal.z : n.z;
    double x = n.x / camera->fx, y = (n.y - x * camera->skew) / camera->fy;
    double z = n.z - x * (camera->cx + 0.5) - y * (camera->cy + 0.5);
    // A face seen edge-on can cover a pixel whose ray meets its plane far outside it.
    double most = camera->near / fmax(0.999 * face->item->nearest, camera->near);
    return (struct depth_plane){.x = (float)x, .y = (float)y, .z = (float)z, .most = (float)most};
}

void coplanar_find(struct coplanar *coplanar, struct draw_list *list, const struct camera *camera)
{
    coplanar->faces.count = coplanar->planes.count = 0;
    ARRAY_EACH (list->items, item) {
        if (item->mesh->shape.facet_count > 0) {
            add_faces(coplanar, item, camera_is_orthographic(camera));
        }
    }
    sort_faces(coplanar, camera);
    const struct face_key *keys = coplanar->keys.items;
    for (size_t start = 0, end = 1; end <= coplanar->keys.count; end++) {
        if (end == coplanar->keys.count || keys[end].order >> 32 != keys[start].order >> 32 ||
            !(may_be_confused(keys[end - 1].face, keys[end].face, camera) ||
              coincide(keys[end - 1].face, keys[end].face))) {
            if (end - start > 1) {
                settle(keys + start, end - start);
            }
            start = end;
        }
    }
    ARRAY_EACH (list->items, item) {
        item->first_plane = (uint32_t)coplanar->planes.count;
        for (size_t i = 0; item->planar && i < item->mesh->shape.facet_count; i++) {
            ARRAY_PUSH(coplanar->planes, (struct depth_plane){0});
        }
    }
    ARRAY_EACH (coplanar->faces, face) {
        if (face->item->planar) {
            coplanar->planes.items[face->item->first_plane + face->facet] =
                depth_plane_of(face, camera);
        }
    }
}

void coplanar_finish(struct coplanar *coplanar)
{
    free(coplanar->planes.items);
    free(coplanar->faces.items);
    free(coplanar->keys.items);
}
