#include "common/camera/faces.h"
#include "worker/layers/layers.h"

void layers_draw_lens(const struct layers *layers, const struct rays *rays, uint8_t *rgb)
{
    struct lens_face faces[LENS_FACES];
    faces_plan(rays, layers->backend->info->longest_side, faces);
    for (struct lens_face *face = faces; face < faces + LENS_FACES; face++) {
        const struct camera *camera = &face->camera;
        if (camera->width > 0) {
            face->rgba = memory_resize(NULL, (size_t)camera->width * (size_t)camera->height, 4);
            layers_draw_portals(layers, &(struct rays){.camera = camera},
                                (struct color_target){.rgba = face->rgba}, NULL);
        }
    }
    faces_resample(rays, faces, rgb);
    for (int i = 0; i < LENS_FACES; i++) {
        free(faces[i].rgba);
    }
}
