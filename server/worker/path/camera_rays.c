// The rays with which paths begin. They are spread over the square of their pixel, whose centre is
// where the labels are.
#include "worker/path/wave.h"
#include "worker/plan/view_light.h"
#include "worker/raster/pixel_rays.h"

// Between the table's rays. Beyond the last ray on one side, the other side's step serves.
static real3 curved_ray(const struct rays *rays, vint column, vint row, const real offset[2])
{
    const real3 middle = pixel_directions(rays, column, row);
    real3 ray = middle;
    for (int axis = 0; axis < 2; axis++) {
        const vint at = axis ? row : column;
        vint step = (offset[axis] < 0) | 1;
        real3 other = pixel_directions(rays, column + (step & -!axis), row + (step & -axis));
        const vint lacking = ~has_ray(other) | (at + step < 0) |
                             (at + step >= (axis ? rays->camera->height : rays->camera->width));
        if (vbits(lacking)) {
            step = viselect(lacking, -step, step);
            other = pixel_directions(rays, column + (step & -!axis), row + (step & -axis));
        }
        ray = mad3(sub3(other, middle), only_where(has_ray(other), offset[axis] * vto_float(step)),
                   ray);
    }
    return only_where3(has_ray(middle), ray);
}

struct ray_lanes camera_ray(const struct wave *wave, vint slot, real place[2])
{
    const struct path_scene *scene = wave->scene;
    const struct camera *camera = &scene->job->camera;
    const struct quality *quality = &scene->job->quality;
    const struct sobol point = wave_sobol(wave, slot);
    vint column, row;
    wave_pixel(wave, slot, &column, &row);
    real offset[2] = {0};
    if (quality->antialias != ANTIALIAS_NONE && camera->lens.kind != LENS_LIDAR) {
        sobol_pair(point, USE_PIXEL, offset);
        offset[0] -= 0.5f;
        offset[1] -= 0.5f;
    }
    place[0] = vto_float(column) + offset[0];
    place[1] = vto_float(row) + offset[1];
    real3 origin = splat3(0.0f),
          direction = scene->rays->directions
                          ? curved_ray(scene->rays, column, row, offset)
                          : linear_ray(&wave->instant->lighting, place[0], place[1]);
    const vint seeing = has_ray(direction) & (column < camera->width) & (row < camera->height);
    if (camera_is_orthographic(camera)) {
        origin = (real3){direction.x, direction.y, origin.z};
        direction = real3(0.0f, 0.0f, 1.0f);
    }
    if (quality->defocus.on) {
        real random[2];
        sobol_pair(point, USE_LENS, random);
        const real3 aside =
            on_disc(lens_is_wide(camera) ? normalize3(direction) : real3(0.0f, 0.0f, 1.0f),
                    (float)quality->defocus.aperture / 2, random);
        origin = add3(origin, aside);
        direction = mad3(aside, vsplat(-1 / scene->focus), direction);
    }
    const real length = vsqrt(dot3(direction, direction));
    return (struct ray_lanes){
        .origin = turned_by(wave->instant->from_camera, origin),
        .direction = turned_by(wave->instant->from_camera, scale3(direction, 1 / length)),
        .from = (float)camera->near * length,
        .to = only_where(seeing, (float)camera->far * length),
        .flags = visplat(RAY_SEEN | RAY_BACKDROP)};
}

void camera_begin(struct wave *wave, int count)
{
    const struct job *job = wave->scene->job;
    // Each of a pixel's samples stands for its share of it.
    const float shared =
        job->quality.antialias == ANTIALIAS_NONE ? 1 : sqrtf((float)job->quality.photo.samples);
    const real step = vsplat(1 / ((float)job->camera.fx * shared));
    const vint parallel = visplat(-camera_is_orthographic(&job->camera));
    for (int first = 0; first < count; first += SIMD_LANES) {
        const vint slot = first + vlanes();
        real place[2];
        struct path path = {.ray = camera_ray(wave, slot, place),
                            .throughput = splat3(1.0f),
                            .width = only_where(parallel, step),
                            .spread = only_where(~parallel, step),
                            .slot = slot,
                            .medium = visplat(-1)};
        path.ray.chance = wave_chance(wave, wave_sobol(wave, slot));
        planes_append(wave->next, &wave->next_count, &path, sizeof path, path.ray.to > 0);
    }
}
