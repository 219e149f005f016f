#include "worker/layers/layers.h"

void layers_draw_blur(const struct layers *layers, const struct view *view)
{
    struct backend *backend = layers->backend;
    const struct motion_blur *blur = &view->quality->blur;
    if (!blur->on) {
        backend->draw(backend, view, 1);
        return;
    }
    size_t count = (size_t)blur->samples;
    struct camera *cameras = memory_resize(NULL, count, sizeof *cameras);
    struct view *views = memory_resize(NULL, count + 1, sizeof *views);
    for (int i = 0; i < blur->samples; i++) {
        views[i] = *view;
        views[i].camera = &cameras[i];
        views[i].visibility = NULL;
        views[i].sample = i;
        views[i].delay = ((i + 0.5) / blur->samples - 0.5) * blur->shutter;
        struct affine drift =
            frame_drift(vec3_from_doubles(blur->velocity), vec3_from_doubles(blur->spin),
                        affine_column(&view->camera->pose, 3), views[i].delay);
        cameras[i] = *view->camera;
        cameras[i].pose = affine_multiply(&drift, &view->camera->pose);
    }
    // Labels are those of the middle of the exposure.
    views[count] = (struct view){.snapshot = view->snapshot,
                                 .camera = view->camera,
                                 .rays = view->rays,
                                 .visibility = view->visibility};
    backend->draw(backend, views, count + (view->visibility != NULL));
    free(views);
    free(cameras);
}
