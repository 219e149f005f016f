#include "worker/cpu/backend.h"

#include "worker/cpu/classic.h"

enum { SPARE_BYTES = 64 << 20 }; // Of images that are kept for the next job.

static struct cpu_renderer *renderer_of(struct backend *backend)
{
    return (struct cpu_renderer *)backend;
}

static void draw(struct backend *backend, const struct view *views, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cpu_draw_view(renderer_of(backend), &views[i]);
    }
}

static void load(struct backend *backend, int slot, int width, int height, const void *rgba)
{
    struct portal_image *image = picture_slot(renderer_of(backend), slot, width, height, false);
    memcpy(image->texels.items, rgba, image->texels.count * sizeof *image->texels.items);
}

// Returns the bytes that it had.
static size_t release_image(struct float_image *image, bool freed)
{
    size_t bytes = image->values.capacity * sizeof *image->values.items;
    if (freed) {
        free(image->values.items);
        *image = (struct float_image){0};
    }
    return bytes;
}

// Those that no later picture shows again.
static size_t release_images(struct cpu_renderer *cpu, bool freed)
{
    size_t bytes = release_image(&cpu->light, freed) + release_image(&cpu->gathered, freed) +
                   release_image(&cpu->averaged, freed) + release_image(&cpu->accumulated, freed) +
                   cpu->unsmoothed.capacity * sizeof *cpu->unsmoothed.items;
    for (int i = 0; i < BLOOM_LEVELS; i++) {
        bytes += release_image(&cpu->bloom[i], freed);
    }
    ARRAY_EACH (cpu->portal_images, image) {
        bytes += image->texels.capacity * sizeof *image->texels.items;
        if (freed) {
            ARRAY_FREE(image->texels);
        }
    }
    if (freed) {
        ARRAY_FREE(cpu->portal_images);
        ARRAY_FREE(cpu->unsmoothed);
    }
    return bytes;
}

static void begin_job(struct backend *backend, bool deferred)
{
    (void)backend, (void)deferred;
}

static void end_job(struct backend *backend)
{
    struct cpu_renderer *cpu = renderer_of(backend);
    release_images(cpu, release_images(cpu, false) > SPARE_BYTES);
}

static bool check(struct backend *backend, struct error *err)
{
    (void)backend, (void)err;
    return true;
}

static bool is_sound(struct backend *backend)
{
    (void)backend;
    return true;
}

static struct backend_counts count(const struct backend *backend)
{
    struct cpu_renderer *cpu = (struct cpu_renderer *)backend;
    size_t bytes = release_images(cpu, false) + rasteriser_bytes(&cpu->rasteriser) +
                   ARRAY_BYTES(cpu->shadows.texels) + classic_bytes(cpu->classic);
    return (struct backend_counts){.setups = cpu->setups + cpu->rasteriser.view.trees_built,
                                   .shadow_maps = cpu->shadows.drawn,
                                   .bytes = bytes};
}

static void release(struct backend *backend)
{
    struct cpu_renderer *cpu = renderer_of(backend);
    release_images(cpu, true);
    rasteriser_release(&cpu->rasteriser);
    classic_destroy(cpu->classic);
    cpu->classic = NULL;
    ARRAY_FREE(cpu->shadows.texels);
    ARRAY_FREE(cpu->shadows.layers);
    for (struct scratch *scratch = cpu->scratch; scratch < cpu->scratch + TEAM_MOST; scratch++) {
        free(scratch->shaders);
        free(scratch->flat_colors.items);
        free(scratch->luminance.items);
        *scratch = (struct scratch){0};
    }
}

static void close_renderer(struct backend *backend)
{
    release(backend);
    free(backend);
}

struct backend *cpu_backend_open(struct evaluator *evaluator, bool exhaustive)
{
    struct cpu_renderer *cpu = memory_zeroed(1, sizeof *cpu);
    cpu->evaluator = evaluator;
    cpu->rasteriser.exhaustive = exhaustive;
    // Every instruction set draws the same bytes, so the device is one and the same.
    cpu->info = (struct device_info){.index = -1,
                                     .software = true,
                                     .longest_side = LIMIT_IMAGE_SIDE,
                                     .name = "Lenscast's CPU rasteriser",
                                     .version = LENSCAST_VERSION,
                                     .count = 1,
                                     .choices = {"cpu"}};
    cpu->backend = (struct backend){.info = &cpu->info,
                                    .any_lens = true,
                                    .begin_job = begin_job,
                                    .draw = draw,
                                    .load = load,
                                    .check = check,
                                    .end_job = end_job,
                                    .is_sound = is_sound,
                                    .count = count,
                                    .release = release,
                                    .close = close_renderer};
    return &cpu->backend;
}
