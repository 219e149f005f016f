// A snapshot becomes labels with no back end: this links the frame, the rasteriser and the labels
// alone.
#include "common/model/shapes.h"
#include "unit.h"
#include "worker/frame/evaluator.h"
#include "worker/labels/passes.h"
#include "worker/raster/rasteriser.h"

enum { SIDE = 64, PIXELS = SIDE * SIDE, BOX_ID = 7, CAPSULE_ID = 9, MODEL_ROOM = 1 << 20 };
#define PIXEL_M 0.1

static struct arena {
    uint64_t chunk;
    struct snapshot snapshot;
    struct record records[2];
    _Alignas(64) uint8_t models[2][MODEL_ROOM];
} arena;

static void place(int slot, enum shape shape, uint32_t id, struct affine transform)
{
    struct model *model = shape_bake(shape);
    assert_true(model->size <= MODEL_ROOM);
    memcpy(arena.models[slot], model, model->size);
    free(model);
    arena.records[slot] =
        (struct record){.model = (uint64_t)(arena.models[slot] - (uint8_t *)&arena),
                        .transform = transform,
                        .pose = transform,
                        .id = id,
                        .flags = RECORD_VISIBLE,
                        .label = id + 100,
                        .override = override_none,
                        .playback.clip = POSE_REST};
}

struct labels {
    float depth[PIXELS], normal[PIXELS][3];
    uint32_t instance[PIXELS];
    uint16_t semantic[PIXELS];
};

// An orthographic camera at the origin looks along +Z.
static void label(struct evaluator *evaluator, struct labels *labels)
{
    static struct job job;
    job.camera = (struct camera){.width = SIDE,
                                 .height = SIDE,
                                 .fx = 1 / PIXEL_M,
                                 .fy = 1 / PIXEL_M,
                                 .cx = (SIDE - 1) / 2.0,
                                 .cy = (SIDE - 1) / 2.0,
                                 .near = 0.1,
                                 .far = 10,
                                 .lens.kind = LENS_ORTHOGRAPHIC,
                                 .pose = affine_identity};
    void *passes[PASS_COUNT] = {[PASS_NORMAL] = labels->normal, [PASS_SEMANTIC] = labels->semantic};
    struct derived_images images = {.labels = {.sink.take = FASTEST(resolve_labels),
                                               .rays.camera = &job.camera,
                                               .depth = labels->depth,
                                               .instance = labels->instance,
                                               .derive = FASTEST(passes_derive)},
                                    .passes = passes};
    evaluator_begin_job(evaluator, &job);
    struct rasteriser rasteriser = {0};
    rasteriser_label(&rasteriser, evaluator,
                     &(struct view){.snapshot = &arena.snapshot,
                                    .camera = &job.camera,
                                    .visibility = &images.labels.sink});
    rasteriser_release(&rasteriser);
}

// The capsule lies along Y at a depth of 3, before a box whose face is at 4.
static void check(const struct labels *labels, double half_length)
{
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        int column = pixel % SIDE, row = pixel / SIDE;
        double x = (column - (SIDE - 1) / 2.0) * PIXEL_M, y = (row - (SIDE - 1) / 2.0) * PIXEL_M;
        double aside = hypot(x, fmax(fabs(y) - half_length, 0));
        uint32_t id = aside < 0.5 ? CAPSULE_ID : fmax(fabs(x), fabs(y)) < 1 ? BOX_ID : 0;
        if (fabs(aside - 0.5) < 0.02) { // Its triangles are a little inside the true shape.
            continue;
        }
        double bulge = id == CAPSULE_ID ? sqrt(0.25 - aside * aside) : 0;
        assert_int_equal(labels->instance[pixel], id);
        assert_int_equal(labels->semantic[pixel], id ? id + 100 : 0);
        assert_true(fabs(labels->depth[pixel] - (bulge > 0 ? 3 - bulge : id ? 4 : 0)) < 0.005);
        assert_true(fabs(labels->normal[pixel][2] + (bulge > 0 ? 2 * bulge : id > 0)) < 0.02);
    }
}

TEST(labels_follow_a_capsule_whose_length_changes)
{
    static struct labels labels;
    struct evaluator evaluator;
    uint64_t seed = 1;
    place(0, SHAPE_BOX, BOX_ID, (struct affine){{{2, 0, 0, 0}, {0, 2, 0, 0}, {0, 0, 2, 5}}});
    place(1, SHAPE_CAPSULE, CAPSULE_ID,
          (struct affine){{{1, 0, 0, 0}, {0, 0, -1, 0}, {0, 1, 0, 3}}});
    arena.chunk = offsetof(struct arena, records);
    arena.snapshot.records = (struct snapshot_table){.count = 2, .chunk_rows = 2};
    evaluator_init(&evaluator, (const uint8_t *)&arena);
    for (int step = 0; step < 20; step++) {
        arena.snapshot.serial++;
        arena.records[1].stretch = step == 0 ? 0 : (float)(3 * random_unit(&seed) - 0.5);
        label(&evaluator, &labels);
        check(&labels, 0.5 + arena.records[1].stretch);
    }
    evaluator_finish(&evaluator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_follow_a_capsule_whose_length_changes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
