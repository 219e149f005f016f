#include "worker/cpu/renderer.h"

static void keep_band(void *context, struct raster_band *band, int member)
{
    (void)member;
    const size_t width = (size_t)band->width;
    for (size_t row = 0; row < (size_t)band->rows; row++) {
        memcpy((float *)context + ((size_t)band->top + row) * width,
               band->nearness.items + row * band->stride, width * sizeof(float));
    }
}

void shadow_maps_fill(struct rasteriser *rasteriser, float *texels)
{
    rasteriser_run(rasteriser, keep_band, texels);
}

void shadow_maps_draw(struct cpu_renderer *cpu, struct frame *frame, const struct shadow_plan *plan)
{
    struct shadow_maps *maps = &cpu->shadows;
    size_t size = (size_t)plan->size, layers = (size_t)plan->layers;
    if (layers > 0 && (maps->size != plan->size || maps->layers.count < layers)) {
        maps->size = plan->size;
        ARRAY_FREE(maps->texels);
        ARRAY_RESIZE(maps->texels, layers * size * size + 4); // A lookup reads four at a time.
        ARRAY_RESIZE(maps->layers, layers);
        memset(maps->layers.items, 0, layers * sizeof *maps->layers.items);
        cpu->setups++;
    }
    for (uint32_t i = 0; i < frame->snapshot->lighting.count; i++) {
        const struct light_shadows *light = &plan->lights[i];
        for (int layer = 0; layer < light->layers; layer++) {
            size_t place = (size_t)light->first_layer + (size_t)layer;
            struct camera camera = shadow_layer_camera(light, layer);
            if (shadow_layer_renew(&maps->layers.items[place], cpu->evaluator, frame, &camera)) {
                maps->drawn++;
                rasteriser_plan(&cpu->rasteriser, cpu->evaluator, frame, NULL,
                                (struct list_params){.camera = &camera, .purpose = PURPOSE_SHADOW},
                                true);
                shadow_maps_fill(&cpu->rasteriser, maps->texels.items + place * size * size);
            }
        }
    }
}
