// Masks in their stored forms, and the encoders of passes. libpng reads every PNG back.
#include <math.h>
#include <png.h>
#include <string.h>
#include <turbojpeg.h>
#include <zstd.h>

#include "unit.h"
#include "worker/encode/encode.h"
#include "worker/encode/mask.h"

struct drawing {
    int width, height;
    uint8_t *pixels; // 0 or 255, by rows.
    ARRAY(struct mask_run) runs;
};

static struct drawing blank(int width, int height)
{
    return (struct drawing){width, height, memory_zeroed((size_t)width, (size_t)height), {0}};
}

static void flip(struct drawing *drawing, int left, int top, int width, int height)
{
    for (int y = top; y < MIN(top + height, drawing->height); y++) {
        for (int x = left; x < MIN(left + width, drawing->width); x++) {
            drawing->pixels[y * drawing->width + x] ^= 255;
        }
    }
}

// Some runs are cut in two, as the interface allows.
static struct mask mask_of(struct drawing *drawing)
{
    uint64_t seed = 1;
    for (int x = 0; x < drawing->width; x++) {
        bool open = false;
        for (int y = 0; y < drawing->height; y++) {
            bool set = drawing->pixels[y * drawing->width + x];
            if (set && open && random_below(&seed, 5) > 0) {
                drawing->runs.items[drawing->runs.count - 1].length++;
            } else if (set) {
                ARRAY_PUSH(drawing->runs, (struct mask_run){(uint16_t)x, (uint16_t)y, 1});
            }
            open = set;
        }
    }
    return (struct mask){drawing->width, drawing->height, drawing->runs.items, drawing->runs.count};
}

static void discard(struct drawing *drawing)
{
    free(drawing->pixels);
    free(drawing->runs.items);
}

// Checkerboards, specks of any density, and rectangles that overlap.
static struct drawing random_drawing(uint64_t *seed, int widest)
{
    struct drawing drawing = blank(1 + random_below(seed, widest), 1 + random_below(seed, 24));
    int kind = random_below(seed, 6), cell = 1 + random_below(seed, 3);
    double density = kind == 1 ? random_unit(seed) : kind == 2 ? 0.02 : 0;
    for (int y = 0; y < drawing.height; y++) {
        for (int x = 0; x < drawing.width; x++) {
            if (kind == 0 ? (x / cell + y / cell) % 2 : random_unit(seed) < density) {
                flip(&drawing, x, y, 1, 1);
            }
        }
    }
    if (random_below(seed, 4) == 0) {
        flip(&drawing, 0, 0, drawing.width, drawing.height);
    }
    for (int i = random_below(seed, 2 * kind + 1); i > 0; i--) {
        int x = random_below(seed, drawing.width), y = random_below(seed, drawing.height);
        int width = random_below(seed, drawing.width);
        flip(&drawing, x, y, width, random_below(seed, drawing.height));
    }
    return drawing;
}

static void assert_coco(struct drawing drawing, const char *counts, int area, const int box[4])
{
    struct mask mask = mask_of(&drawing);
    mask_bytes text = {0};
    ARRAY_PUSH(text, '!');
    mask_rle(&mask, &text);
    assert_string_equal(text.items, counts);
    assert_int_equal(text.count, strlen(counts) + 1);
    assert_int_equal(mask_pixels(&mask), area);
    int found[4];
    mask_box(&mask, found);
    assert_memory_equal(found, box, sizeof found);
    free(text.items);
    discard(&drawing);
}

TEST(counts_areas_and_boxes_are_those_of_pycocotools)
{
    struct drawing bent = blank(4, 3), holed = blank(3, 3), apart = blank(20, 10);
    flip(&bent, 1, 0, 2, 1);
    flip(&bent, 1, 1, 1, 1);
    assert_coco(bent, "321O4", 3, (int[]){1, 0, 2, 2});
    flip(&holed, 0, 0, 3, 3);
    flip(&holed, 1, 1, 1, 1);
    assert_coco(holed, "0410", 8, (int[]){0, 0, 3, 3});
    flip(&apart, 4, 4, 1, 4);
    flip(&apart, 5, 4, 1, 2);
    flip(&apart, 19, 9, 1, 1);
    assert_coco(apart, "\\146NY4O", 7, (int[]){4, 4, 16, 6});
    assert_coco(blank(640, 480), "PP\\9", 0, (int[]){0, 0, 0, 0});
}

static void on_png_fault(png_structp png __attribute__((unused)), const char *message)
{
    fail_msg("libpng: %s", message);
}

// `rows` are as the file holds them: 16-bit values have their high byte first.
static void assert_png(void *file, size_t size, int width, int height, int channels, int bits,
                       const uint8_t *rows)
{
    FILE *stream = fmemopen(file, size, "r");
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_png_fault, on_png_fault);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    png_read_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
    assert_int_equal(ftell(stream), size);
    assert_int_equal(png_get_image_width(png, info), width);
    assert_int_equal(png_get_image_height(png, info), height);
    assert_int_equal(png_get_channels(png, info), channels);
    assert_int_equal(png_get_bit_depth(png, info), bits);
    size_t row_size = png_get_rowbytes(png, info);
    for (int y = 0; y < height; y++) {
        assert_memory_equal(png_get_rows(png, info)[y], rows + y * row_size, row_size);
    }
    png_destroy_read_struct(&png, &info, NULL);
    fclose(stream);
}

static void assert_mask_png(struct drawing drawing)
{
    struct mask mask = mask_of(&drawing);
    mask_bytes file = {0};
    struct error err;
    assert_true(mask_png(&mask, &file, &err));
    size_t size = file.count;
    assert_true(mask_png(&mask, &file, &err));
    assert_int_equal(file.count, 2 * size);
    assert_memory_equal(file.items, file.items + size, size);
    assert_png(file.items, size, mask.width, mask.height, 1, 8, drawing.pixels);
    free(file.items);
    discard(&drawing);
}

TEST(a_mask_png_holds_the_mask)
{
    uint64_t seed = 2;
    for (int i = 0; i < 400; i++) {
        assert_mask_png(random_drawing(&seed, i % 2 ? 10 : 300));
    }
    struct drawing every_length = blank(800, 800), widest = blank(16384, 40);
    for (int y = 0; y < 800; y++) {
        flip(&every_length, 0, y, y + 1, 1);
    }
    assert_mask_png(every_length);
    flip(&widest, 0, 0, 16384, 20);
    assert_mask_png(widest);
    assert_mask_png(blank(640, 480));
}

// Returns the ring's length. Each pixel is wound round once if it is set, and otherwise never,
// so both the even-odd and the non-zero rule give the mask.
static int assert_outline(struct drawing drawing)
{
    struct mask mask = mask_of(&drawing);
    mask_ring ring = {0};
    ARRAY_PUSH(ring, -1);
    mask_outline(&mask, &ring);
    int *turns = memory_zeroed((size_t)mask.width, (mask.height + 1) * sizeof *turns), length = 0;
    for (size_t i = 0; i < ring.count; i += 2) {
        const int32_t *a = ring.items + i, *b = ring.items + (i + 2) % ring.count;
        const int32_t *c = ring.items + (i + 4) % ring.count;
        assert_in_range(a[0], 0, mask.width);
        assert_in_range(a[1], 0, mask.height);
        assert_true((a[0] == b[0]) != (a[1] == b[1]) && (a[0] == b[0]) != (b[0] == c[0]));
        for (int x = MIN(a[0], b[0]); x < MAX(a[0], b[0]); x++) {
            turns[a[1] * mask.width + x] += b[0] > a[0] ? 1 : -1;
        }
        length += abs(a[0] - b[0]) + abs(a[1] - b[1]);
    }
    for (int i = 0; i < mask.width * mask.height; i++) {
        assert_int_equal(turns[i], drawing.pixels[i] / 255);
        turns[i + mask.width] += turns[i];
    }
    free(turns);
    free(ring.items);
    discard(&drawing);
    return length;
}

TEST(an_outline_encloses_exactly_the_mask)
{
    uint64_t seed = 3;
    for (int i = 0; i < 3000; i++) {
        assert_outline(random_drawing(&seed, 24));
    }
    assert_int_equal(assert_outline(blank(5, 5)), 0);
}

TEST(bridges_are_short)
{
    struct drawing specks = blank(300, 300), island = blank(100, 100);
    for (int i = 0; i < 100 * 100; i++) {
        flip(&specks, i % 100 * 3, i / 100 * 3, 1, 1);
    }
    assert_true(assert_outline(specks) <= 4 * 10000 + 2 * 2 * 9999);
    flip(&island, 0, 10, 100, 90);
    flip(&island, 50, 5, 2, 2); // Far from any corner, and 3 from an edge.
    assert_int_equal(assert_outline(island), 380 + 8 + 2 * 3);
}

static bool encode(const struct raw_image *image, int encoding, struct output *output,
                   struct error *err)
{
    struct output_format format = {
        .passes = 1u << image->pass, .jpeg_quality = 100, .depth_unit = 0.25};
    format.encodings[image->pass] = encoding;
    struct camera camera = {.width = image->width, .height = image->height};
    output->capacity = output_capacity(&format, image->pass, &camera);
    output->data = memory_zeroed(output->capacity, 1);
    return encode_image(image, &format, output, err);
}

// Values that do not compress, and what a PNG should hold for them.
static void fill_pass(enum value_type type, size_t count, void *raw, uint8_t *rows)
{
    static const float unfit[] = {-3, 0.1f, 16384, 1e30f, INFINITY, NAN};
    uint64_t seed = 4;
    for (size_t i = 0; i < count; i++) {
        int value = random_below(&seed, 65536);
        if (type <= VALUE_UINT8) {
            ((uint8_t *)raw)[i] = (uint8_t)(type == VALUE_BOOL ? value % 2 : value);
            rows[i] = (uint8_t)(type == VALUE_BOOL ? value % 2 * 255 : value);
            continue;
        }
        if (type == VALUE_UINT16) {
            ((uint16_t *)raw)[i] = (uint16_t)value;
        } else if (type == VALUE_UINT32) {
            ((uint32_t *)raw)[i] = (uint32_t)value;
        } else {
            ((float *)raw)[i] = i < COUNT_OF(unfit) ? unfit[i] : (float)(value * 0.25 - 0.1);
            value = i < COUNT_OF(unfit) ? i == 1 : value; // A depth is never rounded to nothing.
        }
        rows[2 * i] = (uint8_t)(value >> 8);
        rows[2 * i + 1] = (uint8_t)value;
    }
}

static void assert_lossless(enum pass pass, int width, int height)
{
    struct pass_form form = pass_forms[pass];
    size_t size = (size_t)(width * height) * pass_pixel_bytes(pass);
    uint8_t *raw = memory_zeroed(size, 1), *expected = memory_zeroed(size, 1);
    fill_pass(form.type, (size_t)width * height * form.channels, raw, expected);
    struct raw_image image = {pass, raw, width, height};
    struct output output;
    struct error err;
    if (pass_has_png(pass)) {
        assert_true(encode(&image, ENCODING_PNG, &output, &err));
        assert_png(output.data, output.size, width, height, form.channels,
                   form.type <= VALUE_UINT8 ? 8 : 16, expected);
        free(output.data);
    }
    assert_true(encode(&image, ENCODING_ZSTD, &output, &err));
    assert_int_equal(ZSTD_decompress(expected, size, output.data, output.size), size);
    assert_memory_equal(expected, raw, size);
    free(output.data);
    free(expected);
    free(raw);
}

TEST(every_pass_survives_png_and_zstd)
{
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        assert_lossless(pass, 1, 1);
        assert_lossless(pass, 1, 3000);
        assert_lossless(pass, 301, 203);
    }
}

TEST(a_value_too_big_for_a_png_is_named)
{
    uint32_t parts[] = {1, 65535, 2, 70000};
    struct output output;
    struct error err;
    assert_false(encode(&(struct raw_image){PASS_PART, parts, 2, 2}, ENCODING_PNG, &output, &err));
    assert_int_equal(err.code, ERROR_LIMIT_EXCEEDED);
    assert_true(strstr(err.message, "70000") && strstr(err.message, "'part'"));
    free(output.data);
}

TEST(a_noisy_picture_can_be_a_jpeg)
{
    uint8_t rgb[] = {200, 100, 50}, decoded[3];
    struct output output;
    struct error err;
    assert_true(
        encode(&(struct raw_image){PASS_RGB_NOISY, rgb, 1, 1}, ENCODING_JPEG, &output, &err));
    tjhandle decoder = tjInitDecompress();
    assert_int_equal(
        tjDecompress2(decoder, output.data, output.size, decoded, 1, 0, 1, TJPF_RGB, 0), 0);
    for (int i = 0; i < 3; i++) {
        assert_in_range(decoded[i], rgb[i] - 2, rgb[i] + 2);
    }
    tjDestroy(decoder);
    free(output.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_areas_and_boxes_are_those_of_pycocotools),
        cmocka_unit_test(a_mask_png_holds_the_mask),
        cmocka_unit_test(an_outline_encloses_exactly_the_mask),
        cmocka_unit_test(bridges_are_short),
        cmocka_unit_test(every_pass_survives_png_and_zstd),
        cmocka_unit_test(a_value_too_big_for_a_png_is_named),
        cmocka_unit_test(a_noisy_picture_can_be_a_jpeg),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
