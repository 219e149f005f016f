#include "daemon/arrange/soup.h"

#include "common/animation/pose.h"
#include "common/model/builder.h"

#define LEAKINESS 0.05 // Scans have small holes.
#define OPENNESS 0.15  // A cubic box without a lid has 0.2.

const struct model_mesh *soup_mesh(const struct soup *soup, size_t part)
{
    const struct model_part *parts = model_items(soup->model, soup->model->parts);
    const struct model_mesh *meshes = model_items(soup->model, soup->model->meshes);
    return &meshes[parts[part].mesh];
}

static void add_part(struct soup *soup, const struct pose *rest, uint32_t part,
                     const struct affine *to_object, float stretch)
{
    const struct model_mesh *mesh = soup_mesh(soup, part);
    struct affine to_file = pose_part_transform(rest, part);
    struct affine placing = affine_multiply(to_object, &to_file);
    struct affine turn = affine_for_normals(&placing);

    uint32_t first = (uint32_t)soup->points.count;
    float *positions = memory_zeroed(mesh->positions.count, 6 * sizeof(float));
    float *normals = positions + 3 * mesh->positions.count;
    pose_deform(rest, part, positions, normals);
    for (size_t i = 0; i < mesh->positions.count; i++) {
        struct vec3 point = vec3_from_floats(&positions[3 * i]);
        point.z += (double)stretch * ORDER_OF(point.z, 0);
        ARRAY_PUSH(soup->points, affine_point(&placing, point));
        ARRAY_PUSH(soup->normals,
                   vec3_unit(affine_direction(&turn, vec3_from_floats(&normals[3 * i]))));
    }
    free(positions);

    size_t mirrored = affine_determinant(&placing) < 0;
    const uint32_t *corners = model_items(soup->model, mesh->triangles);
    for (size_t i = 0; i < mesh->triangles.count; i++, corners += 3) {
        ARRAY_PUSH(soup->triangles,
                   (struct soup_triangle){{first + corners[0], first + corners[1 + mirrored],
                                           first + corners[2 - mirrored]}});
    }
}

const struct model_material *soup_material(const struct soup *soup, const struct model_mesh *mesh)
{
    const struct model_material *materials = model_items(soup->model, soup->model->materials);
    return soup->paint ? soup->paint : &materials[mesh->material];
}

bool soup_init(struct soup *soup, const struct model *model, const struct affine *to_object,
               float stretch, struct error *err)
{
    *soup = (struct soup){.model = model};
    uint64_t triangles = 0, vertices = 0;
    for (size_t part = 0; part < model->parts.count; part++) {
        triangles += soup_mesh(soup, part)->triangles.count;
        vertices += soup_mesh(soup, part)->positions.count;
    }
    if (MAX(triangles, vertices / 3) > SOUP_MAX_TRIANGLES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED,
                          "a model that is measured or exported has at most %d triangles, counting "
                          "every instance",
                          SOUP_MAX_TRIANGLES);
    }
    struct pose *rest = pose_create();
    pose_evaluate(rest, model, &(struct playback){.clip = POSE_REST}, 0);
    for (uint32_t part = 0; part < model->parts.count; part++) {
        add_part(soup, rest, part, to_object, stretch);
    }
    pose_destroy(rest);
    ARRAY_EACH (soup->points, point) {
        if (!(vec3_length(*point) < 1e30)) {
            return error_fail(err, ERROR_BAD_MODEL, "the model's nodes scale it beyond measure");
        }
    }
    return true;
}

void soup_finish(struct soup *soup)
{
    free(soup->points.items);
    free(soup->normals.items);
    free(soup->triangles.items);
    *soup = (struct soup){0};
}

struct vec3 soup_area(const struct soup *soup, const uint32_t corners[3])
{
    const struct vec3 *points = soup->points.items, a = points[corners[0]];
    return vec3_scale(vec3_cross(vec3_sub(points[corners[1]], a), vec3_sub(points[corners[2]], a)),
                      0.5);
}

// The triangle's middle from `origin`, and its area.
static struct vec3 patch(const struct soup *soup, const struct soup_triangle *triangle,
                         struct vec3 origin, struct vec3 *area)
{
    struct vec3 a = soup->points.items[triangle->corners[0]];
    struct vec3 to_b = vec3_sub(soup->points.items[triangle->corners[1]], a);
    struct vec3 to_c = vec3_sub(soup->points.items[triangle->corners[2]], a);
    *area = soup_area(soup, triangle->corners);
    return vec3_add(vec3_sub(a, origin), vec3_scale(vec3_add(to_b, to_c), 1.0 / 3));
}

static struct vec3 shell_centre(const struct soup *soup, double *total)
{
    struct vec3 origin = soup->points.items[0], sum = {0}, area;
    ARRAY_EACH (soup->triangles, triangle) {
        struct vec3 middle = patch(soup, triangle, origin, &area);
        sum = vec3_add(sum, vec3_scale(middle, vec3_length(area)));
        *total += vec3_length(area);
    }
    return *total > 0 ? vec3_add(origin, vec3_scale(sum, 1 / *total)) : origin;
}

// Over a closed surface that is wound one way, the normals sum to zero, and the integral of
// position x normal is the volume times the identity. Holes and mixed winding break one of those.
struct vec3 soup_centre(const struct soup *soup)
{
    double total_area = 0;
    struct vec3 shell = shell_centre(soup, &total_area), moment = {0}, opening = {0}, area;
    struct vec3 x = {0}, y = {0}, z = {0};
    ARRAY_EACH (soup->triangles, triangle) {
        struct vec3 middle = patch(soup, triangle, shell, &area);
        opening = vec3_add(opening, area);
        x = vec3_add(x, vec3_scale(area, middle.x));
        y = vec3_add(y, vec3_scale(area, middle.y));
        z = vec3_add(z, vec3_scale(area, middle.z));
        moment = vec3_add(moment, vec3_scale(middle, vec3_dot(middle, area) / 4));
    }
    double volume = (x.x + y.y + z.z) / 3;
    double skew = vec3_length(vec3_sub(x, (struct vec3){volume, 0, 0})) +
                  vec3_length(vec3_sub(y, (struct vec3){0, volume, 0})) +
                  vec3_length(vec3_sub(z, (struct vec3){0, 0, volume}));
    bool solid = fabs(volume) > 1e-6 * pow(total_area, 1.5) &&
                 skew < 3 * LEAKINESS * fabs(volume) &&
                 vec3_length(opening) < LEAKINESS * total_area;
    return solid ? vec3_add(shell, vec3_scale(moment, 1 / volume)) : shell;
}

bool soup_lacks_back(const struct soup *soup)
{
    const struct model_material *materials = model_items(soup->model, soup->model->materials);
    struct vec3 opening = {0};
    double total = 0;
    for (size_t part = 0, index = 0; part < soup->model->parts.count; part++) {
        const struct model_mesh *mesh = soup_mesh(soup, part);
        for (size_t i = 0; i < mesh->triangles.count; i++, index++) {
            struct vec3 area = soup_area(soup, soup->triangles.items[index].corners);
            opening = materials[mesh->material].double_sided ? opening : vec3_add(opening, area);
            total += vec3_length(area);
        }
    }
    return vec3_length(opening) > OPENNESS * total;
}

bool soup_is_plain(const struct soup *soup)
{
    const struct model_material *materials = model_items(soup->model, soup->model->materials);
    struct model_material grey = builder_grey_material();
    for (size_t part = 0; part < soup->model->parts.count; part++) {
        const struct model_mesh *mesh = soup_mesh(soup, part);
        const struct model_material *material = &materials[mesh->material];
        if (mesh->colors.count > 0 || material->textures[MODEL_SLOT_COLOR].image != MODEL_NONE ||
            vec3_length(vec3_sub(vec3_from_floats(material->color), vec3_from_floats(grey.color))) >
                0) {
            return false;
        }
    }
    return true;
}
