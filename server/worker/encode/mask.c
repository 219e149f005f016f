#include "worker/encode/mask.h"

uint64_t mask_pixels(const struct mask *mask)
{
    uint64_t pixels = 0;
    for (size_t i = 0; i < mask->count; i++) {
        pixels += mask->runs[i].length;
    }
    return pixels;
}

void mask_box(const struct mask *mask, int box[4])
{
    if (mask->count == 0) {
        box[0] = box[1] = box[2] = box[3] = 0;
        return;
    }
    int top = mask->height, bottom = 0;
    for (size_t i = 0; i < mask->count; i++) {
        top = MIN(top, mask->runs[i].top);
        bottom = MAX(bottom, mask->runs[i].top + mask->runs[i].length);
    }
    box[0] = mask->runs[0].column;
    box[1] = top;
    box[2] = mask->runs[mask->count - 1].column + 1 - box[0];
    box[3] = bottom - top;
}

struct rle {
    mask_bytes *text;
    size_t count;
    int64_t done, lengths[2]; // The last of background and of the mask.
};

// Ends the present stretch before pixel `end`.
static void put_count(struct rle *rle, int64_t end)
{
    int64_t length = end - rle->done, *earlier = &rle->lengths[rle->count % 2];
    int64_t value = rle->count > 2 ? length - *earlier : length;
    *earlier = length;
    rle->done = end;
    rle->count++;
    for (bool more = true; more; value >>= 5) {
        more = value < -16 || value > 15;
        ARRAY_PUSH(*rle->text, (char)('0' + (value & 31) + (more ? 32 : 0)));
    }
}

static int64_t first_pixel(const struct mask *mask, size_t run)
{
    return (int64_t)mask->runs[run].column * mask->height + mask->runs[run].top;
}

void mask_rle(const struct mask *mask, mask_bytes *text)
{
    text->count = 0;
    struct rle rle = {.text = text};
    for (size_t i = 0; i < mask->count;) {
        int64_t end = first_pixel(mask, i);
        put_count(&rle, end);
        do {
            end += mask->runs[i++].length;
        } while (i < mask->count && first_pixel(mask, i) == end);
        put_count(&rle, end);
    }
    int64_t area = (int64_t)mask->width * mask->height;
    if (rle.done < area) {
        put_count(&rle, area);
    }
    ARRAY_PUSH(*text, '\0');
}
