// Buffers, their views, and the accessors that give their bytes a type.
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "importer/formats/gltf/meshopt.h"
#include "importer/formats/gltf/state.h"
#include "proto/limits.h"

enum component {
    BYTE = 5120,
    UNSIGNED_BYTE,
    SHORT,
    UNSIGNED_SHORT,
    UNSIGNED_INT = 5125,
    FLOAT,
};

struct format {
    size_t component, width;
    bool normalized, to_integers;
};

static void load_uri(struct gltf *gltf, struct gltf_item *item, const char *uri)
{
    if (strncmp(uri, "data:", 5) != 0) {
        const struct bundle_file *file = files_find_uri(&gltf->import->files, uri);
        item->file_name = files_decode_uri(uri);
        item->data = file ? file->data : (struct bytes){0};
        return;
    }
    const char *comma = strchr(uri, ','), *digits = comma ? comma + 1 : "";
    size_t length = strlen(digits), size;
    item->decoded = memory_resize(NULL, length, 1);
    if (sodium_base642bin(item->decoded, length, digits, length, "= \r\n", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0) {
        size = 0;
    }
    item->data = (struct bytes){item->decoded, size};
}

static struct bytes buffer_data(struct gltf *gltf, struct gltf_item *buffer)
{
    if (!buffer->ready) {
        const char *uri = gltf_text(buffer->json, "uri");
        buffer->ready = true;
        buffer->data = gltf->binary;
        if (*uri) {
            load_uri(gltf, buffer, uri);
        }
    }
    // Each time, since the fault is forgiven if a texture meets it first.
    const char *name = buffer->file_name ? buffer->file_name : "(embedded)";
    size_t size = gltf_count(gltf, buffer->json, "byteLength", 0);
    if (!buffer->data.data) {
        gltf_fail(gltf, "buffer '%.200s' %s", name, files_absence(name));
    } else if (buffer->data.size < size) {
        gltf_fail(gltf, "buffer '%.200s' is cut short or damaged: it has %zu of %zu bytes", name,
                  buffer->data.size, size);
    }
    return buffer->data;
}

// The part of a buffer that `json` names. At NULL if there is a fault.
static struct bytes slice_buffer(struct gltf *gltf, const cJSON *json)
{
    struct gltf_item *buffer = gltf_follow(gltf, GLTF_BUFFERS, json, "buffer");
    if (!buffer) {
        gltf_fail(gltf, "a 'bufferView' or its 'buffer' is missing");
        return (struct bytes){0};
    }
    struct bytes data = buffer_data(gltf, buffer);
    size_t offset = gltf_count(gltf, json, "byteOffset", 0);
    size_t size = gltf_count(gltf, json, "byteLength", 0);
    if (!data.data || offset + size > data.size) {
        gltf_fail(gltf, "a buffer view ends at byte %zu of %zu", offset + size, data.size);
        return (struct bytes){0};
    }
    return (struct bytes){data.data + offset, size};
}

const cJSON *gltf_meshopt(const cJSON *object)
{
    const cJSON *extension = gltf_extension(object, "KHR_meshopt_compression");
    return extension ? extension : gltf_extension(object, "EXT_meshopt_compression");
}

struct bytes gltf_view_data(struct gltf *gltf, struct gltf_item *view)
{
    const cJSON *json = view ? view->json : NULL, *meshopt = gltf_meshopt(json);
    if (!view || !meshopt) {
        return slice_buffer(gltf, json);
    }
    struct meshopt_view compressed = {.stream = slice_buffer(gltf, meshopt),
                                      .count = gltf_count(gltf, meshopt, "count", 0),
                                      .stride = gltf_count(gltf, meshopt, "byteStride", 0),
                                      .mode = gltf_text(meshopt, "mode"),
                                      .filter = gltf_text(meshopt, "filter")};
    if (!view->decoded && !gltf->failed) {
        view->decoded = meshopt_decode_view(&compressed, gltf->import->err);
        view->data = (struct bytes){view->decoded, compressed.count * compressed.stride};
        gltf->failed = !view->decoded;
    }
    return view->data;
}

struct bytes gltf_image_data(struct gltf *gltf, struct gltf_item *image)
{
    if (!image->ready) {
        image->ready = true;
        struct gltf_item *view = gltf_follow(gltf, GLTF_VIEWS, image->json, "bufferView");
        if (view) {
            image->data = gltf_view_data(gltf, view);
        } else {
            load_uri(gltf, image, gltf_text(image->json, "uri"));
        }
        if (!image->file_name || !*image->file_name) {
            char number[32];
            snprintf(number, sizeof number, "images[%td]", image - gltf->tables[GLTF_IMAGES].items);
            free(image->file_name);
            image->file_name = memory_copy_text(number);
        }
    }
    return image->data;
}

// 0 for a type that glTF does not have.
static size_t component_size(size_t component)
{
    return component == BYTE || component == UNSIGNED_BYTE     ? 1
           : component == SHORT || component == UNSIGNED_SHORT ? 2
           : component == UNSIGNED_INT || component == FLOAT   ? 4
                                                               : 0;
}

static size_t type_width(const char *type)
{
    static const char *const names[] = {
        [1] = "SCALAR", [2] = "VEC2", [3] = "VEC3", [4] = "VEC4", [16] = "MAT4"};
    for (size_t width = 1; width < COUNT_OF(names); width++) {
        if (names[width] && strcmp(type, names[width]) == 0) {
            return width;
        }
    }
    return 0;
}

static void convert(const uint8_t *source, const struct format *format, void *out)
{
    if (format->component == FLOAT || (format->component == UNSIGNED_INT && format->to_integers)) {
        memcpy(out, source, 4 * format->width);
        return;
    }
    size_t size = component_size(format->component);
    bool is_signed = format->component == BYTE || format->component == SHORT;
    int64_t highest = ((int64_t)1 << (8 * size - is_signed)) - 1;
    for (size_t i = 0; i < format->width; i++) {
        int64_t value = 0;
        for (size_t byte = 0; byte < size; byte++) {
            value |= (int64_t)source[i * size + byte] << 8 * byte;
        }
        value -= value > highest ? 2 * (highest + 1) : 0;
        if (format->to_integers) {
            ((uint32_t *)out)[i] = value;
        } else {
            ((float *)out)[i] = format->normalized ? fmax((double)value / highest, -1) : value;
        }
    }
}

// A `stride` of 0 leaves no gaps. Returns NULL if there is a fault.
static uint32_t *read_items(struct gltf *gltf, struct bytes data, size_t offset, size_t stride,
                            const struct format *format, size_t count)
{
    size_t size = component_size(format->component) * format->width;
    bool unsigned_type = format->component == UNSIGNED_BYTE ||
                         format->component == UNSIGNED_SHORT || format->component == UNSIGNED_INT;
    if (size == 0 || (format->to_integers && !unsigned_type)) {
        gltf_fail(gltf, "'componentType' cannot be %zu here", format->component);
        return NULL;
    }
    stride = stride > 0 ? stride : size;
    if (stride < size || (count > 0 && offset + (count - 1) * stride + size > data.size)) {
        gltf_fail(gltf, "%zu items of %zu bytes, %zu apart from byte %zu, do not fit a view of %zu",
                  count, size, stride, offset, data.size);
        return NULL;
    }
    uint32_t *words = memory_zeroed(count, 4 * format->width);
    for (size_t i = 0; i < count; i++) {
        convert(data.data + offset + i * stride, format, words + i * format->width);
    }
    return words;
}

// The same from the view that `object` names.
static uint32_t *read_view(struct gltf *gltf, const cJSON *object, const struct format *format,
                           size_t count)
{
    struct gltf_item *view = gltf_follow(gltf, GLTF_VIEWS, object, "bufferView");
    struct bytes data = gltf_view_data(gltf, view);
    return view && data.data
               ? read_items(gltf, data, gltf_count(gltf, object, "byteOffset", 0),
                            gltf_count(gltf, view->json, "byteStride", 0), format, count)
               : NULL;
}

// Draco's own count and type hold, since encoders leave the accessor's as they were before.
static void read_draco(struct gltf *gltf, const struct draco_attribute *attribute,
                       struct format *format, struct gltf_values *values)
{
    if (attribute->width < format->width) {
        gltf_fail(gltf, "its Draco data has %zu numbers for each vertex", attribute->width);
        return;
    }
    size_t stride = component_size(attribute->component) * attribute->width;
    format->component = attribute->component;
    values->count = attribute->count;
    values->items = read_items(gltf, (struct bytes){attribute->items, attribute->count * stride}, 0,
                               stride, format, attribute->count);
}

static void apply_sparse(struct gltf *gltf, const cJSON *sparse, const struct format *format,
                         struct gltf_values *values)
{
    size_t count = gltf_count(gltf, sparse, "count", 0), size = 4 * format->width;
    if (count > values->count) {
        gltf_fail(gltf, "it replaces %zu of %zu items", count, values->count);
        return;
    }
    const cJSON *indices = gltf_member(sparse, "indices");
    struct format index_format = {.component = gltf_count(gltf, indices, "componentType", 0),
                                  .width = 1,
                                  .to_integers = true};
    uint32_t *places = read_view(gltf, indices, &index_format, count);
    uint32_t *changes = read_view(gltf, gltf_member(sparse, "values"), format, count);
    for (size_t i = 0; places && changes && i < count; i++) {
        if (places[i] >= values->count) {
            gltf_fail(gltf, "it replaces item %u of %zu", places[i], values->count);
            break;
        }
        memcpy((uint8_t *)values->items + places[i] * size, changes + i * format->width, size);
    }
    free(places);
    free(changes);
}

static struct gltf_values read_accessor(struct gltf *gltf, const cJSON *object, const char *key,
                                        size_t width, bool to_integers)
{
    const struct gltf_item *accessor = gltf_follow(gltf, GLTF_ACCESSORS, object, key);
    if (!accessor || gltf->failed) {
        return (struct gltf_values){0};
    }
    const cJSON *json = accessor->json, *sparse = gltf_member(json, "sparse");
    struct format format = {.component = gltf_count(gltf, json, "componentType", 0),
                            .width = type_width(gltf_text(json, "type")),
                            .normalized = cJSON_IsTrue(gltf_member(json, "normalized")),
                            .to_integers = to_integers};
    struct gltf_values values = {.count = gltf_count(gltf, json, "count", SIZE_MAX),
                                 .width = format.width};
    if (format.width == 0 || (width > 0 && format.width != width)) {
        gltf_fail(gltf, "its 'type' cannot be '%.20s'", gltf_text(json, "type"));
    } else if (values.count > 3 * (size_t)LIMIT_MODEL_TRIANGLES) {
        gltf_fail(gltf, "it needs a 'count' of at most %zu", 3 * (size_t)LIMIT_MODEL_TRIANGLES);
    } else if (accessor->draco) {
        read_draco(gltf, accessor->draco, &format, &values);
    } else if (gltf_member(json, "bufferView")) {
        values.items = read_view(gltf, json, &format, values.count);
    } else {
        values.items = memory_zeroed(values.count, 4 * format.width);
    }
    if (values.items && sparse) {
        apply_sparse(gltf, sparse, &format, &values);
    }
    if (gltf->failed) {
        error_prefix(gltf->import->err, "accessors[%td] (%s)",
                     accessor - gltf->tables[GLTF_ACCESSORS].items, key);
        free(values.items);
        return (struct gltf_values){0};
    }
    return values;
}

struct gltf_values gltf_floats(struct gltf *gltf, const cJSON *object, const char *key,
                               size_t width)
{
    return read_accessor(gltf, object, key, width, false);
}

struct gltf_values gltf_integers(struct gltf *gltf, const cJSON *object, const char *key,
                                 size_t width)
{
    return read_accessor(gltf, object, key, width, true);
}
