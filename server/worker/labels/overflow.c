// The part of a silhouette that is outside the image.
#include "worker/labels/silhouette.h"

enum { MOST_CELLS = 1 << 14, FAR_SAMPLES = 32, CONE_SAMPLES = 4096 };

// A cell whose corners agree is taken to be even, until a neighbour's pixels say otherwise.
enum cell { CELL_EMPTY, CELL_FULL, CELL_MIXED, CELL_IN_IMAGE };

struct tally {
    struct silhouette *silhouette;
    struct pixel_box box;
    int step, columns, rows;
    uint8_t *cells;
    ARRAY(int) pending; // Mixed cells that are still to be counted.
    struct overflow overflow;
};

static bool covers(struct silhouette *silhouette, int column, int row)
{
    struct ray ray;
    return visibility_probe(silhouette->visibility, column, row, &ray) &&
           silhouette_cast(silhouette, &ray, 0, true) > 0;
}

static struct pixel_box cell_box(const struct tally *tally, int cell)
{
    int left = tally->box.left + cell % tally->columns * tally->step;
    int top = tally->box.top + cell / tally->columns * tally->step;
    return (struct pixel_box){left, top, MIN(left + tally->step - 1, tally->box.right),
                              MIN(top + tally->step - 1, tally->box.bottom)};
}

static void count(struct overflow *overflow, struct pixel_box box)
{
    overflow->canvas = overflow->canvas_pixels == 0 ? box : pixel_box_union(overflow->canvas, box);
    overflow->canvas_pixels +=
        (uint64_t)(box.right - box.left + 1) * (uint64_t)(box.bottom - box.top + 1);
}

static void doubt(struct tally *tally, int column, int row, bool covered)
{
    int cell = row * tally->columns + column;
    if (column >= 0 && column < tally->columns && row >= 0 && row < tally->rows &&
        tally->cells[cell] == (covered ? CELL_EMPTY : CELL_FULL)) {
        tally->cells[cell] = CELL_MIXED;
        ARRAY_PUSH(tally->pending, cell);
    }
}

static void count_mixed(struct tally *tally, int cell)
{
    struct pixel_box box = cell_box(tally, cell);
    int column = cell % tally->columns, row = cell / tally->columns;
    for (int y = box.top; y <= box.bottom; y++) {
        for (int x = box.left; x <= box.right; x++) {
            if (lens_holds_pixel(tally->silhouette->visibility->camera, (double[]){x, y})) {
                continue;
            }
            bool covered = covers(tally->silhouette, x, y);
            if (covered) {
                count(&tally->overflow, (struct pixel_box){x, y, x, y});
            }
            doubt(tally, column + (x == box.right) - (x == box.left), row, covered);
            doubt(tally, column, row + (y == box.bottom) - (y == box.top), covered);
        }
    }
}

static enum cell judge_cell(const struct tally *tally, int cell, int8_t *corners)
{
    const struct camera *camera = tally->silhouette->visibility->camera;
    struct pixel_box box = cell_box(tally, cell);
    if (box.left >= 0 && box.top >= 0 && box.right < camera->width && box.bottom < camera->height) {
        return CELL_IN_IMAGE;
    }
    if (tally->step == 1 || (box.right >= -1 && box.bottom >= -1 && box.left <= camera->width &&
                             box.top <= camera->height)) {
        return CELL_MIXED;
    }
    int covered = 0;
    for (int i = 0; i < 4; i++) {
        int column = cell % tally->columns + i % 2, row = cell / tally->columns + i / 2;
        int8_t *corner = &corners[row * (tally->columns + 1) + column]; // 0 until it is cast.
        if (*corner == 0) {
            *corner = covers(tally->silhouette, tally->box.left + column * tally->step,
                             tally->box.top + row * tally->step)
                          ? 1
                          : -1;
        }
        covered += *corner > 0;
    }
    return covered == 0 ? CELL_EMPTY : covered == 4 ? CELL_FULL : CELL_MIXED;
}

static struct overflow count_canvas(struct silhouette *silhouette, struct pixel_box box)
{
    int width = box.right - box.left + 1, height = box.bottom - box.top + 1;
    int step = (int)ceil(sqrt((double)width * height / MOST_CELLS));
    struct tally tally = {.silhouette = silhouette,
                          .box = box,
                          .step = step,
                          .columns = (width + step - 1) / step,
                          .rows = (height + step - 1) / step,
                          .cells = NULL};
    int cells = tally.columns * tally.rows;
    int8_t *corners = memory_zeroed((size_t)tally.columns + 1, (size_t)tally.rows + 1);
    tally.cells = memory_zeroed((size_t)cells, 1);
    for (int cell = 0; cell < cells; cell++) {
        tally.cells[cell] = (uint8_t)judge_cell(&tally, cell, corners);
        if (tally.cells[cell] == CELL_MIXED) {
            ARRAY_PUSH(tally.pending, cell);
        }
    }
    while (tally.pending.count > 0) {
        count_mixed(&tally, tally.pending.items[--tally.pending.count]);
    }
    for (int cell = 0; cell < cells; cell++) {
        if (tally.cells[cell] == CELL_FULL) {
            count(&tally.overflow, cell_box(&tally, cell));
        }
    }
    free(corners);
    free(tally.cells);
    free(tally.pending.items);
    return tally.overflow;
}

static double estimate_pixels(struct silhouette *silhouette, struct area area)
{
    double width = area.right - area.left + 1, height = area.bottom - area.top + 1;
    int covered = 0;
    for (int i = 0; width > 0 && height > 0 && i < FAR_SAMPLES * FAR_SAMPLES; i++) {
        double across = (i + 0.5) / (FAR_SAMPLES * FAR_SAMPLES),
               down = fmod((i + 0.5) * 0.6180339887, 1);
        struct ray ray =
            lens_linear_ray(silhouette->visibility->camera, area.left - 0.5 + across * width,
                            area.top - 0.5 + down * height);
        covered += silhouette_cast(silhouette, &ray, 0, true) > 0;
    }
    return covered * width * height / (FAR_SAMPLES * FAR_SAMPLES);
}

struct overflow silhouette_overflow(struct silhouette *silhouette)
{
    const struct camera *camera = silhouette->visibility->camera;
    const struct area all = silhouette->area;
    if (all.left >= 0 && all.top >= 0 && all.right < camera->width && all.bottom < camera->height) {
        return (struct overflow){0};
    }
    const struct area near = {MAX(all.left, -camera->width), MAX(all.top, -camera->height),
                              MIN(all.right, 2 * camera->width - 1),
                              MIN(all.bottom, 2 * camera->height - 1)};
    struct overflow overflow =
        count_canvas(silhouette, (struct pixel_box){(int)near.left, (int)near.top, (int)near.right,
                                                    (int)near.bottom});
    const struct area beyond[] = {{all.left, all.top, all.right, near.top - 1},
                                  {all.left, near.bottom + 1, all.right, all.bottom},
                                  {all.left, near.top, near.left - 1, near.bottom},
                                  {near.right + 1, near.top, all.right, near.bottom}};
    overflow.pixels = (double)overflow.canvas_pixels;
    for (size_t i = 0; i < COUNT_OF(beyond); i++) {
        overflow.pixels += estimate_pixels(silhouette, beyond[i]);
    }
    return overflow;
}

static bool is_in_image(const struct camera *camera, struct vec3 point)
{
    double pixel[2];
    return lens_project(camera, point, pixel) && lens_holds_pixel(camera, pixel);
}

// The rays follow a sunflower's spiral over the cone that holds the object.
double silhouette_truncation(struct silhouette *silhouette)
{
    const struct camera *camera = silhouette->visibility->camera;
    const struct area area = silhouette->area;
    double distance = vec3_length(silhouette->centre);
    double half = silhouette->radius < distance ? asin(silhouette->radius / distance) : M_PI;
    struct affine axes = affine_looking_along(
        half < M_PI ? vec3_unit(silhouette->centre) : (struct vec3){0, 0, 1}, (struct vec3){0});
    if (area.left >= 0 && area.top >= 0 && area.right < camera->width &&
        area.bottom < camera->height &&
        acos(MAX(MIN(axes.m[2][2], 1), -1)) + half < silhouette->visibility->rays.widest) {
        return 0;
    }
    double inside = 0, outside = 0;
    for (int i = 0; i < CONE_SAMPLES; i++) {
        double drop = 2 * sin(half / 2) * sin(half / 2) * (i + 0.5) / CONE_SAMPLES;
        double aside = sqrt(drop * (2 - drop)), turn = 2.399963229728653 * i;
        struct ray ray = {.direction =
                              affine_direction(&axes, (struct vec3){aside * cos(turn),
                                                                    aside * sin(turn), 1 - drop})};
        if (silhouette_cast(silhouette, &ray, 0, true) > 0) {
            double z = MAX(ray.direction.z, 0.01),
                   weight = lens_is_wide(camera) ? 1 : 1 / (z * z * z);
            *(is_in_image(camera, ray.direction) ? &inside : &outside) += weight;
        }
    }
    return outside / (outside + MAX(inside, 1));
}
