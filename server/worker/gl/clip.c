#include "worker/gl/clip.h"

// Edge length over distance, times focal length. Below it a driver errs by under 1/200 pixel.
#define SAFE_RATIO 4e4
// The planes lie between the outermost samples and the driver's own planes.
#define BORDER 0.45
#define NEAR_FACTOR 1.00001

enum { PLANES = 5, MOST_CORNERS = 3 + PLANES };

struct boundary {
    struct vec3 normal;
    double offset;
};

// In double precision: position, then normal, uv, colour and second uv.
struct corner {
    double values[14];
};

struct polygon {
    struct corner corners[MOST_CORNERS + 1];
    int count;
};

bool clip_needed(const struct draw_item *item, const struct camera *camera)
{
    struct vec3 edge = mesh_buffers_of(item->mesh)->longest_edge;
    edge.z += 2 * fmax(item->record->stretch, 0);
    struct vec3 reach = {box_reach(edge, affine_row(&item->to_camera, 0)),
                         box_reach(edge, affine_row(&item->to_camera, 1)),
                         box_reach(edge, affine_row(&item->to_camera, 2))};
    double distance =
        camera_is_orthographic(camera) ? 1 : fmax(vec3_length(item->anchor), camera->near);
    const struct pixel_box *box = &item->pixels;
    bool at_border = box->left == 0 || box->top == 0 || box->right == camera->width - 1 ||
                     box->bottom == camera->height - 1;
    // A terrain's tiles share edges, so all of them are clipped alike.
    return at_border && (item->instance->terrain ||
                         vec3_length(reach) * fmax(camera->fx, camera->fy) > SAFE_RATIO * distance);
}

static void find_planes(const struct draw_item *item, const struct camera *camera,
                        struct boundary planes[PLANES])
{
    struct affine projection = item_projection(item, camera, item->anchor);
    struct boundary depth = {affine_row(&projection, 2), projection.m[2][3]};
    planes[0] = (struct boundary){depth.normal, depth.offset - NEAR_FACTOR * camera->near};
    struct boundary w = camera_is_orthographic(camera) ? (struct boundary){.offset = 1} : depth;
    for (int i = 0; i < 4; i++) {
        int axis = i / 2, size = axis == 0 ? camera->width : camera->height;
        double side = i % 2 == 0 ? 1 : -1, pixel = i % 2 == 0 ? -BORDER : size - 1 + BORDER;
        struct vec3 row = vec3_sub(affine_row(&projection, axis), vec3_scale(w.normal, pixel));
        planes[1 + i] = (struct boundary){vec3_scale(row, side),
                                          side * (projection.m[axis][3] - pixel * w.offset)};
    }
}

static double height_over(const struct boundary *plane, struct vec3 point)
{
    return vec3_dot(plane->normal, point) + plane->offset;
}

// Rounded to a float, this is just what the vertex shader works out.
static struct vec3 from_origin(const struct draw_item *item, size_t vertex)
{
    struct vec3 position = mesh_position(item->mesh, vertex, item->record->stretch);
    position.z = (float)position.z;
    return vec3_sub(position, vec3_from_floats(item->origin));
}

static struct corner corner_at(const struct draw_item *item, uint32_t index)
{
    const struct mesh *mesh = item->mesh;
    struct vertex vertex = mesh_vertex(mesh, index);
    struct vec3 p = from_origin(item, index);
    struct vertex_extras extras = mesh_extras(mesh, index);
    return (struct corner){{p.x, p.y, p.z, vertex.normal[0], vertex.normal[1], vertex.normal[2],
                            vertex.uv[0], vertex.uv[1], extras.color[0], extras.color[1],
                            extras.color[2], extras.color[3], extras.second_uv[0],
                            extras.second_uv[1]}};
}

static void cut(struct polygon *polygon, const struct boundary *plane)
{
    struct polygon kept;
    kept.count = 0;
    for (int i = 0; i < polygon->count && kept.count < MOST_CORNERS; i++) {
        const struct corner *ends[] = {&polygon->corners[i],
                                       &polygon->corners[(i + 1) % polygon->count]};
        double heights[] = {height_over(plane, vec3_from_doubles(ends[0]->values)),
                            height_over(plane, vec3_from_doubles(ends[1]->values))};
        int out = heights[0] >= 0, in = !out;
        if (in == 0) {
            kept.corners[kept.count++] = *ends[0];
        }
        if ((heights[0] >= 0) != (heights[1] >= 0)) {
            // Always from the inside out, so that a neighbour finds the very same point.
            double along = heights[in] / (heights[in] - heights[out]);
            struct corner *crossing = &kept.corners[kept.count++];
            for (size_t k = 0; k < COUNT_OF(crossing->values); k++) {
                crossing->values[k] =
                    ends[in]->values[k] + along * (ends[out]->values[k] - ends[in]->values[k]);
            }
        }
    }
    *polygon = kept;
}

static void add_corner(struct clipper *clipper, const struct corner *corner, struct face face)
{
    const double *v = corner->values;
    ARRAY_PUSH(clipper->vertices,
               (struct vertex){{v[0], v[1], v[2]}, {v[3], v[4], v[5]}, {v[6], v[7]}, face});
    ARRAY_PUSH(clipper->extras, (struct vertex_extras){{v[8], v[9], v[10], v[11]}, {v[12], v[13]}});
}

static void clip_triangle(struct clipper *clipper, const struct draw_item *item,
                          const uint32_t *corners, struct face face,
                          const struct boundary planes[PLANES])
{
    struct polygon polygon = {
        {corner_at(item, corners[0]), corner_at(item, corners[1]), corner_at(item, corners[2])}, 3};
    for (int i = 0; i < PLANES; i++) {
        cut(&polygon, &planes[i]);
    }
    for (int i = 2; i < polygon.count; i++) {
        add_corner(clipper, &polygon.corners[0], face);
        add_corner(clipper, &polygon.corners[i - 1], face);
        add_corner(clipper, &polygon.corners[i], face);
    }
}

void clip_item(struct clipper *clipper, const struct draw_item *item, const struct camera *camera)
{
    const struct mesh *mesh = item->mesh;
    struct boundary planes[PLANES];
    find_planes(item, camera, planes);
    ARRAY_RESIZE(clipper->outside, mesh->shape.vertex_count);
    uint8_t *outside = clipper->outside.items;
    for (size_t i = 0; i < clipper->outside.count; i++) {
        struct vec3 point = from_origin(item, i);
        unsigned bits = 0;
        for (int plane = 0; plane < PLANES; plane++) {
            bits |= (unsigned)(height_over(&planes[plane], point) < 0) << plane;
        }
        outside[i] = (uint8_t)bits;
    }
    const uint32_t *corners = mesh->shape.triangles;
    const uint32_t *indices = mesh_buffers_of(mesh)->indices;
    for (size_t i = 0; i < mesh->shape.triangle_count; i++, corners += 3, indices += 3) {
        unsigned a = outside[corners[0]], b = outside[corners[1]], c = outside[corners[2]];
        if ((a | b | c) == 0) {
            for (int k = 0; k < 3; k++) {
                ARRAY_PUSH(clipper->indices, indices[k]);
            }
        } else if ((a & b & c) == 0) {
            clip_triangle(clipper, item, corners, mesh_face(mesh, i), planes);
        }
    }
}

void clip_finish(struct clipper *clipper)
{
    free(clipper->outside.items);
    free(clipper->indices.items);
    free(clipper->vertices.items);
    free(clipper->extras.items);
}
