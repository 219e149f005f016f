#include "worker/gl/cull/sieve.h"

#include <string.h>

#include "worker/frame/material.h"
#include "worker/gl/render_targets.h"

enum { BAND_PIXELS = 1 << 14, MOST_MARKS = 1 << 24 };

// Nanoseconds on llvmpipe, roughly. Only their ratios matter.
enum { MAP_NS = 12, UNSHADED_PIXEL_NS = 6, UNSHADED_TRIANGLE_NS = 30 };

static int maps_of(const struct draw_item *item)
{
    return item->blended || item->seen_from_outside ? 0 : __builtin_popcount(item->material.maps);
}

bool sieve_pays(const struct batches *batches, const struct camera *camera)
{
    if (camera_is_orthographic(camera)) {
        return false;
    }
    double saved = 0, spent = (double)camera->width * camera->height * UNSHADED_PIXEL_NS;
    ARRAY_EACH (batches->sequence, item) {
        const struct pixel_box *box = &(*item)->pixels;
        if ((*item)->ranged) { // Only the shaded pass would cut it.
            return false;
        }
        // A mesh with fewer maps may be a fine one, and a single face hides nothing of itself.
        if (maps_of(*item) > 1 && (*item)->mesh->shape.triangle_count >= 12) {
            saved += (box->right - box->left + 1.0) * (box->bottom - box->top + 1) *
                     maps_of(*item) * MAP_NS;
        }
        spent += (double)(*item)->mesh->shape.triangle_count * UNSHADED_TRIANGLE_NS;
    }
    return saved > spent;
}

void sieve_read(struct sieve *sieve, const struct batches *batches, const struct camera *camera)
{
    size_t count = 0;
    sieve->firsts.count = 0;
    ARRAY_EACH (batches->sequence, item) {
        size_t triangles = (*item)->mesh->shape.triangle_count;
        bool sifted =
            !(*item)->blended && !(*item)->seen_from_outside && count + triangles <= MOST_MARKS;
        ARRAY_PUSH(sieve->firsts, sifted ? count : SIZE_MAX);
        count += sifted ? triangles : 0;
    }
    ARRAY_RESIZE(sieve->marks, count + 1);
    memset(sieve->marks.items, 0, count);
    int step = MAX(BAND_PIXELS / camera->width, 1);
    ARRAY_RESERVE(sieve->band, 4 * (size_t)step * (size_t)camera->width);
    int words = targets_set_source(ATTACH_LABELS);
    for (int row = 0; row < camera->height; row += step) {
        int rows = MIN(step, camera->height - row);
        targets_download(camera->width, row, rows, words, sieve->band.items);
        const uint32_t *sample = sieve->band.items,
                       *end = sample + (size_t)words * (size_t)rows * (size_t)camera->width;
        for (uint32_t place = 0, triangle = 0; sample < end; sample += words) {
            if (sample[0] != place || sample[1] != triangle) {
                place = sample[0], triangle = sample[1];
                size_t first =
                    place - 1 < sieve->firsts.count ? sieve->firsts.items[place - 1] : count;
                sieve->marks.items[MIN(MIN(first, count) + triangle, count)] = 1;
            }
        }
    }
    sieve->on = true;
}

void sieve_finish(struct sieve *sieve)
{
    free(sieve->firsts.items);
    free(sieve->marks.items);
    free(sieve->band.items);
}
