#include "worker/gl/fine/probe.h"

#include <string.h>

#include "common/model/builder.h"
#include "worker/gl/draw.h"
#include "worker/gl/picture.h"

enum { CELL = 6, COLUMNS = 15, ROWS = 11, WIDTH = CELL * COLUMNS + 1, HEIGHT = CELL * ROWS + 1 };
enum { LAYERS = 3, TRIANGLES = LAYERS * COLUMNS * ROWS, VERTICES = 3 * TRIANGLES };

struct trial {
    float positions[VERTICES][3];
    uint32_t triangles[VERTICES];
    uint32_t labels[2][WIDTH * HEIGHT][4]; // The driver's, and ours.
};

// The corners of a cell's triangles lie where rounding decides whether an edge passes a pixel's
// centre. They are all in one plane, so rounding also decides which of them is in front.
static void place_corners(struct trial *trial, const struct camera *camera)
{
    static const int corners[LAYERS][3][2] = {
        {{1, 1}, {5, 1}, {1, 5}}, {{1, 2}, {5, 5}, {5, 2}}, {{2, 1}, {2, 5}, {4, 3}}};
    for (int i = 0; i < VERTICES; i++) {
        int cell = i / (3 * LAYERS), column = cell % COLUMNS, row = cell / COLUMNS;
        const int *corner = corners[i / 3 % LAYERS][i % 3];
        double u = CELL * column + corner[0] + (i % 7 < 4 ? 1 : -1) / 512.0;
        double v = CELL * row + corner[1] + (i % 5 < 3 ? -1 : 1) / 512.0;
        struct vec3 ray = {(u - camera->cx) / camera->fx, (v - camera->cy) / camera->fy, 1};
        struct vec3 point =
            affine_point(&camera->pose, vec3_scale(ray, 1 / (0.7 + 0.3 * ray.x - 0.2 * ray.y)));
        memcpy(trial->positions[i], (float[]){(float)point.x, (float)point.y, (float)point.z},
               sizeof(float[3]));
        trial->triangles[i] = (uint32_t)i;
    }
}

static void draw(struct gl_renderer *gl, const struct camera *camera, void *labels)
{
    draw_prepare(gl, (struct list_params){.camera = camera, .purpose = PURPOSE_LABELS});
    picture_draw_labels(gl);
    targets_download(WIDTH, 0, HEIGHT, targets_set_source(ATTACH_LABELS), labels);
}

static bool agree(struct gl_renderer *gl, const struct camera *camera, struct trial *trial)
{
    struct fine *fine = &gl->fine;
    draw(gl, camera, trial->labels[0]);
    for (int arithmetic = 0; arithmetic < FINE_ARITHMETICS; arithmetic++) {
        fine->on = true;
        fine->arithmetic = arithmetic;
        draw(gl, camera, trial->labels[1]);
        if (memcmp(trial->labels[0], trial->labels[1], sizeof trial->labels[0]) == 0) {
            return true;
        }
    }
    return false;
}

void fine_probe(struct gl_renderer *gl)
{
    if (!HAS_AVX2 || !gl->programs.clip_control) {
        return;
    }
    struct camera camera = {.width = WIDTH,
                            .height = HEIGHT,
                            .fx = 83,
                            .fy = 79,
                            .cx = 44.3,
                            .cy = 33.9,
                            .near = 0.01,
                            .far = 10,
                            .pose = affine_from_parts((struct vec3){0.3, -1.1, 0.7},
                                                      (double[]){0.5, -0.3, 0.2, 0.8},
                                                      (struct vec3){1, 1, 1})};
    struct trial *trial = memory_zeroed(1, sizeof *trial);
    place_corners(trial, &camera);
    struct model_material material = builder_default_material();
    struct mesh mesh = {.material = &material,
                        .shape = {.vertex_count = VERTICES,
                                  .triangle_count = TRIANGLES,
                                  .positions = trial->positions[0],
                                  .normals = trial->positions[0],
                                  .triangles = trial->triangles}};
    mesh_measure(&mesh);
    struct record record = {.id = 1, .override = override_none};
    struct instance instance = {.to_world = affine_identity, .mesh = &mesh, .record = &record};
    struct snapshot *snapshot = memory_zeroed(1, sizeof *snapshot);
    struct frame frame = {.snapshot = snapshot, .instances = {&instance, 1, 1}};
    gl->frame = &frame;
    gl->fine.on = agree(gl, &camera, trial);
    gl->frame = NULL;
    mesh_finish(&mesh);
    free(snapshot);
    free(trial);
}
