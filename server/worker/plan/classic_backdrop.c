#include "worker/plan/classic_backdrop.h"

#include "common/model/builder.h"

// Of the camera's `far`: the cylinder's radius and half height, so that its rims are within range.
#define SKY_DISTANCE 0.7

struct ring {
    double radius, height;
    float alpha;
};

// The sky's axis is Y, as its cube map's is.
static void build(struct backdrop_part *part, const struct ring *rings, uint32_t count, bool sky)
{
    part->material = builder_default_material();
    part->material.alpha = sky ? MODEL_ALPHA_OPAQUE : MODEL_ALPHA_BLEND;
    size_t triangles = 0;
    for (uint32_t i = 0; i < count * BACKDROP_SLICES; i++) {
        const struct ring *ring = &rings[i / BACKDROP_SLICES];
        const double angle = 2 * M_PI * (i % BACKDROP_SLICES) / BACKDROP_SLICES;
        const double x = ring->radius * cos(angle), y = ring->radius * sin(angle);
        vec3_store(part->positions[i],
                   sky ? (struct vec3){x, ring->height, -y} : (struct vec3){x, y, ring->height});
        memcpy(part->colors[i], (float[]){1, 1, 1, ring->alpha}, sizeof part->colors[i]);
        if (i < BACKDROP_SLICES) {
            continue;
        }
        const uint32_t next = i % BACKDROP_SLICES ? i - 1 : i + BACKDROP_SLICES - 1;
        const uint32_t halves[2][3] = {{i, next, i - BACKDROP_SLICES},
                                       {next, next - BACKDROP_SLICES, i - BACKDROP_SLICES}};
        for (int k = 0; k < 2; k++) {
            if (ring[-k].radius > 0) {
                memcpy(part->triangles[triangles++], halves[k], sizeof halves[k]);
            }
        }
    }
    mesh_finish(&part->mesh);
    part->mesh = (struct mesh){.material = &part->material,
                               .shape = {.vertex_count = (size_t)count * BACKDROP_SLICES,
                                         .triangle_count = triangles,
                                         .positions = part->positions[0],
                                         .normals = part->positions[0], // It is not lit.
                                         .colors = sky ? NULL : part->colors[0],
                                         .triangles = part->triangles[0]}};
    mesh_measure(&part->mesh);
}

// A cone that rises from the ground to the sky's wall, at the eye's height. It is opaque where it
// hides the line along which those two meet.
static void build_haze(struct backdrop_part *haze, double width)
{
    const double thickest = width / (1 + width);
    const struct ring rings[] = {
        {1 - width, 0, 0}, {1 - width * (1 - thickest), thickest, 1}, {1, 1, 0}};
    build(haze, rings, COUNT_OF(rings), false);
}

static void place(struct backdrop_part *part, const float color[3], struct affine pose,
                  struct vec3 scale)
{
    const struct affine scaling = affine_scaling(scale);
    part->record = (struct record){.override = OVERRIDE_NONE};
    part->record.override.classic.lit = false;
    part->record.override.classic.mapping = MAPPING_CUBE;
    memcpy(part->record.override.classic.diffuse, color, sizeof(float[3]));
    part->instance = (struct instance){
        .to_world = affine_multiply(&pose, &scaling), .mesh = &part->mesh, .record = &part->record};
}

void classic_backdrop_add(struct classic_backdrop *backdrop, struct models *models,
                          const struct frame *frame, struct draw_list *list)
{
    const struct classic *classic = &frame->snapshot->classic;
    const struct classic_haze *haze = &classic->haze;
    const struct camera *camera = list->params.camera;
    if (!classic->sky) {
        return;
    }
    const struct vec3 eye = affine_column(&camera->pose, 3);
    const double distance = SKY_DISTANCE * list->params.bounds->whole->far;
    if (!backdrop->sky.mesh.material) {
        const struct ring rings[] = {{0, -1, 1}, {1, -1, 1}, {1, 1, 1}, {0, 1, 1}};
        build(&backdrop->sky, rings, COUNT_OF(rings), true);
    }
    place(&backdrop->sky, (float[]){1, 1, 1},
          (struct affine){{{1, 0, 0, eye.x}, {0, 0, -1, eye.y}, {0, 1, 0, eye.z}}},
          (struct vec3){distance, distance, distance});
    backdrop->sky.instance.texture = models_get(models, classic->sky);
    draw_list_add(list, frame, &backdrop->sky.instance);

    const double height = vec3_dot(vec3_sub(eye, haze->position), haze->normal);
    if (!haze->on || haze->width == 0 || height <= 0) {
        return;
    }
    if (!backdrop->haze.mesh.material || backdrop->haze_width != haze->width) {
        build_haze(&backdrop->haze, backdrop->haze_width = haze->width);
    }
    place(&backdrop->haze, haze->color,
          affine_looking_along(haze->normal, vec3_sub(eye, vec3_scale(haze->normal, height))),
          (struct vec3){distance, distance, height});
    draw_list_add(list, frame, &backdrop->haze.instance);
}

void classic_backdrop_release(struct classic_backdrop *backdrop)
{
    mesh_finish(&backdrop->sky.mesh);
    mesh_finish(&backdrop->haze.mesh);
    backdrop->sky.mesh = backdrop->haze.mesh = (struct mesh){0};
}
