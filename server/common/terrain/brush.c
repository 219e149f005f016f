#include "common/terrain/brush.h"

#include "proto/limits.h"

struct patch brush_patch(const struct brush *brush, const struct grid *grid)
{
    const double start[] = {grid->corner.x, grid->corner.y};
    struct patch patch;
    for (int axis = 0; axis < 2; axis++) {
        double middle = (brush->centre[axis] - start[axis]) / grid->step[axis],
               reach = brush->radius / grid->step[axis];
        patch.low[axis] = (int)fmin(fmax(ceil(middle - reach - 1e-9), 0), grid->samples[axis]);
        patch.high[axis] =
            (int)fmax(fmin(floor(middle + reach + 1e-9), grid->samples[axis] - 1), -1);
    }
    return patch;
}

// `distance` is a share of the radius.
static double weight_at(const struct brush *brush, double distance)
{
    double inwards = distance <= brush->hardness ? 1 : (1 - distance) / (1 - brush->hardness);
    return inwards * inwards * (3 - 2 * inwards);
}

static double mean_around(const struct samples *before, int i, int j)
{
    struct patch around = patch_meet(patch_grown((struct patch){{i, j}, {i, j}}, 1), before->patch);
    double sum = 0;
    PATCH_EACH (around, x, y) {
        sum += before->heights[patch_index(before->patch, x, y)];
    }
    return sum / (double)patch_count(around);
}

// Off the terrain, the centre is taken to be at the nearest point of its rim.
static double level_of(const struct brush *brush, const struct ground *ground)
{
    struct rect all = grid_rect(&ground->grid, grid_samples(&ground->grid));
    struct ground_point point = {0};
    ground_at(ground, fmin(fmax(brush->centre[0], all.low[0]), all.high[0]),
              fmin(fmax(brush->centre[1], all.low[1]), all.high[1]), &point);
    return isnan(brush->height) ? point.height : brush->height - ground->grid.corner.z;
}

struct samples brush_apply(const struct brush *brush, const struct ground *ground)
{
    const struct grid *grid = &ground->grid;
    struct samples after = samples_create(brush_patch(brush, grid));
    struct samples before =
        samples_create(patch_meet(patch_grown(after.patch, 1), grid_samples(grid)));
    ground_read(ground, &before);
    double level = level_of(brush, ground);
    PATCH_EACH (after.patch, i, j) {
        double x = grid->corner.x + i * grid->step[0] - brush->centre[0],
               y = grid->corner.y + j * grid->step[1] - brush->centre[1];
        double distance = sqrt(x * x + y * y) / brush->radius;
        size_t from = patch_index(before.patch, i, j), to = patch_index(after.patch, i, j);
        double height = before.heights[from];
        bool painted = distance <= 1 && brush->mode == BRUSH_PAINT;
        if (distance <= 1 && !painted) {
            double pull = brush->mode == BRUSH_RAISE    ? 1
                          : brush->mode == BRUSH_LOWER  ? -1
                          : brush->mode == BRUSH_SMOOTH ? mean_around(&before, i, j) - height
                                                        : level - height;
            height += brush->amount * weight_at(brush, distance) * pull;
        }
        after.heights[to] = (float)MAX(MIN(height, LIMIT_COORDINATE), -LIMIT_COORDINATE);
        after.layers[to] = painted ? (uint8_t)brush->layer : before.layers[from];
    }
    free(before.heights);
    return after;
}
