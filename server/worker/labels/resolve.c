// Each triangle that is seen is measured once, and its pixels then look it up.
#include "worker/labels/resolve.h"

#include "worker/raster/pixel_rays.h"

// A ray at right angles to the axis is given this cosine, so that its depth is not 0, and still
// tells its distance. Clients rely on the value; see docs/labels.md.
#define LEAST_COSINE 1e-7f

enum { INDEXED_ROWS = 32, WIDEST_VECTOR = 16 };

// 1 / range is the product of `slopes` with (column, row, 1), or with a curved lens's direction.
// Through an orthographic lens that product is the range itself.
struct plane {
    double slopes[3];
    float nearest, furthest; // The ranges that a point of the triangle can have.
};

// For each primitive; what is not wanted is NULL.
struct tables {
    struct plane *planes;
    uint32_t *ids, *colors, *instances;
};

SIMD_INLINE bool is_even(vint values)
{
    return vbits(values != values[0]) == 0;
}

// Returns how many primitives are seen, in order. It leaves a vector of room after them.
static size_t list_seen(const struct visibility_band *band, int width, uint32_t *seen)
{
    memset(seen, 0, (band->primitive_count + SIMD_LANES) * sizeof *seen);
    for (size_t row = 0; row < (size_t)band->rows; row++) {
        const uint32_t *primitives = band->samples + row * band->stride;
        for (int x = 0; x < width; x += SIMD_LANES, primitives += SIMD_LANES) {
            seen[primitives[0]] = UINT32_MAX;
            if (!is_even(viload(primitives))) {
#pragma GCC unroll 16
                for (int i = 1; i < SIMD_LANES; i++) {
                    seen[primitives[i]] = UINT32_MAX;
                }
            }
        }
    }
    seen[0] = 0;
    size_t count = 0;
    for (size_t first = 0; first < band->primitive_count; first += SIMD_LANES) {
        unsigned bits = vbits(viload(seen + first));
        vcompress(seen + count, vlanes() + (int32_t)first, bits);
        count += (size_t)__builtin_popcount(bits);
    }
    return count;
}

// What carries an item's planes to the camera's pixels.
struct carrier {
    const struct draw_item *item;
    struct affine normals; // From the cross product of two edges to `slopes`, before their divisor.
    struct vec3 eye;       // That divisor is the product with volume * corner + eye.
    struct vec3 forward;   // Through an orthographic lens, with this.
    double volume;
};

static void carry(const struct rays *rays, const struct draw_item *item, struct carrier *carrier)
{
    const struct camera *camera = rays->camera;
    const struct affine *m = &item->to_camera;
    const struct vec3 rows[] = {affine_row(m, 0), affine_row(m, 1), affine_row(m, 2)};
    struct vec3 x = vec3_cross(rows[1], rows[2]), y = vec3_cross(rows[2], rows[0]),
                z = vec3_cross(rows[0], rows[1]);
    carrier->item = item;
    carrier->volume = vec3_dot(rows[0], x);
    carrier->eye = vec3_add(vec3_scale(x, m->m[0][3]),
                            vec3_add(vec3_scale(y, m->m[1][3]), vec3_scale(z, m->m[2][3])));
    carrier->forward = z;
    if (!rays->directions) {
        x = vec3_scale(x, 1 / camera->fx);
        y = vec3_scale(vec3_sub(y, vec3_scale(x, camera->skew)), 1 / camera->fy);
        z = vec3_sub(camera_is_orthographic(camera) ? (struct vec3){0} : z,
                     vec3_add(vec3_scale(x, camera->cx), vec3_scale(y, camera->cy)));
    }
    carrier->normals = (struct affine){{{x.x, x.y, x.z}, {y.x, y.y, y.z}, {z.x, z.y, z.z}}};
}

SIMD_INLINE vhalf product(struct vec3 a, const vhalf b[3])
{
    return a.x * b[0] + a.y * b[1] + a.z * b[2];
}

// A vector of one item's triangles.
struct measuring {
    vfloat corners[3][4];
    const uint32_t *primitives;
    int count;
} __attribute__((aligned(64)));

SIMD_INLINE void fetch(const struct draw_item *item, const uint32_t *triangles,
                       struct measuring *out)
{
    const struct mesh_shape *shape = &item->mesh->shape;
    const uint32_t *corners[SIMD_LANES];
#pragma GCC unroll 16
    for (int i = 0; i < SIMD_LANES; i++) {
        corners[i] =
            shape->triangles + 3 * (size_t)triangles[out->primitives[i < out->count ? i : 0]];
    }
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        const float *places[SIMD_LANES];
#pragma GCC unroll 16
        for (int i = 0; i < SIMD_LANES; i++) {
            places[i] = shape->positions + 3 * (size_t)corners[i][k];
        }
        vtranspose(places, out->corners[k]);
    }
}

SIMD_INLINE void measure_half(const struct carrier *carrier, const struct measuring *in, int upper,
                              bool orthographic, vhalf slopes[3], vhalf depths[3])
{
    const struct draw_item *item = carrier->item;
    vhalf p[3][3], normal[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        for (int i = 0; i < 3; i++) {
            p[k][i] = vwiden(in->corners[k][i], upper);
        }
        if (item->record->stretch != 0) {
            p[k][2] += vwiden(vturn(vsplat(item->record->stretch), in->corners[k][2]), upper);
        }
        depths[k] = product(affine_row(&item->to_camera, 2), p[k]) + item->to_camera.m[2][3];
    }
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        int a = (i + 1) % 3, b = (i + 2) % 3;
        normal[i] =
            (p[1][a] - p[0][a]) * (p[2][b] - p[0][b]) - (p[1][b] - p[0][b]) * (p[2][a] - p[0][a]);
    }
    vhalf distance =
        carrier->volume * (normal[0] * p[0][0] + normal[1] * p[0][1] + normal[2] * p[0][2]) +
        product(carrier->eye, normal);
    vhalf scale = orthographic ? -1 / product(carrier->forward, normal) : 1 / distance;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        slopes[i] = product(affine_row(&carrier->normals, i), normal);
        slopes[i] = (orthographic && i == 2 ? slopes[i] - distance : slopes[i]) * scale;
    }
}

SIMD_INLINE void measure(const struct camera *camera, const struct carrier *carrier,
                         const struct measuring *in, struct plane *planes)
{
    vhalf slopes[2][3], halves[2][3];
    measure_half(carrier, in, 0, camera_is_orthographic(camera), slopes[0], halves[0]);
    measure_half(carrier, in, 1, camera_is_orthographic(camera), slopes[1], halves[1]);
    vfloat depths[3];
    for (int k = 0; k < 3; k++) {
        depths[k] = vnarrow(halves[0][k], halves[1][k]);
    }
    // A driver may give a triangle a pixel centre that is just outside it.
    const float near = (float)camera->near, far = (float)camera->far;
    vfloat nearest = vclamp(vmin(depths[0], vmin(depths[1], depths[2])), near, far);
    vfloat furthest = vclamp(vmax(depths[0], vmax(depths[1], depths[2])), near, far);
    if (lens_is_wide(camera)) { // Its ranges are not depths.
        nearest = vsplat(near);
        furthest = vsplat(far);
    }
    for (int i = 0; i < in->count; i++) {
        const vhalf *half = slopes[i / (SIMD_LANES / 2)];
        const int lane = i % (SIMD_LANES / 2);
        planes[in->primitives[i]] =
            (struct plane){{half[0][lane], half[1][lane], half[2][lane]}, nearest[i], furthest[i]};
    }
}

// For `count` primitives of one item.
static void measure_all(const struct rays *rays, const struct visibility_band *band,
                        const struct draw_item *item, const uint32_t *primitives, size_t count,
                        struct plane *planes)
{
    struct carrier carrier;
    struct measuring batch[8];
    carry(rays, item, &carrier);
    for (size_t first = 0, filled; first < count;) {
        for (filled = 0; filled < COUNT_OF(batch) && first < count; filled++, first += SIMD_LANES) {
            batch[filled].primitives = primitives + first;
            batch[filled].count = (int)MIN(count - first, SIMD_LANES);
            fetch(item, band->primitive_triangles, &batch[filled]);
        }
        for (size_t i = 0; i < filled; i++) {
            measure(rays->camera, &carrier, &batch[i], planes);
        }
    }
}

static void fill_tables(const struct rays *rays, const struct visibility_band *band,
                        const struct tables *tables)
{
    uint32_t *seen = memory_resize(NULL, band->primitive_count + 2 * SIMD_LANES, sizeof *seen);
    size_t count = list_seen(band, rays->camera->width, seen);
    for (size_t first = 0, run; first < count; first += run) {
        const uint32_t number = band->primitive_items[seen[first]];
        const struct draw_item *item = band->items[number - 1];
        for (run = 1; first + run < count && band->primitive_items[seen[first + run]] == number;) {
            run++;
        }
        uint32_t *const columns[] = {tables->ids, tables->colors, tables->instances};
        const uint32_t values[] = {item->record->id, __builtin_bswap32(item->annotation << 8),
                                   item->number};
        for (size_t k = 0; k < COUNT_OF(columns); k++) {
            for (size_t i = 0; columns[k] && i < run; i++) {
                columns[k][seen[first + i]] = values[k];
            }
        }
        if (tables->planes) {
            measure_all(rays, band, item, seen + first, run, tables->planes);
        }
    }
    free(seen);
}

SIMD_INLINE vint look_up(const uint32_t *table, const uint32_t *primitives)
{
    return is_even(viload(primitives)) ? visplat((int32_t)table[primitives[0]])
                                       : SIMD_MAP(vint, (int32_t)table[primitives[i]]);
}

// One row of the images.
struct row {
    const uint32_t *primitives;
    int number, width;
    size_t first;     // Its first pixel.
    double *products; // Of each pixel's ray with its plane's slopes.
};

SIMD_INLINE void find_products(const struct rays *rays, const struct plane *planes,
                               const struct row *row, bool curved)
{
    const uint32_t *primitives = row->primitives;
    for (int x = 0; x < row->width; x += SIMD_LANES) {
        double *out = row->products + x;
        if (!is_even(viload(primitives + x))) {
#pragma GCC unroll 16
            for (int i = 0; i < SIMD_LANES; i++) {
                const double *slopes = planes[primitives[x + i]].slopes;
                const float *ray =
                    curved ? rays->directions[row->first + (size_t)MIN(x + i, row->width - 1)]
                           : NULL;
                out[i] = curved ? slopes[0] * ray[0] + slopes[1] * ray[1] + slopes[2] * ray[2]
                                : slopes[0] * (x + i) + (slopes[1] * row->number + slopes[2]);
            }
            continue;
        }
        const double *slopes = planes[primitives[x]].slopes;
        real3 ray = curved ? pixel_directions(rays, vlanes() + x, visplat(row->number))
                           : real3(vto_float(vlanes() + x), 0.0f, 0.0f);
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            ((vhalf *)out)[half] =
                curved ? slopes[0] * vwiden(ray.x, half) + slopes[1] * vwiden(ray.y, half) +
                             slopes[2] * vwiden(ray.z, half)
                       : slopes[0] * vwiden(ray.x, half) + (slopes[1] * row->number + slopes[2]);
        }
    }
}

SIMD_INLINE void resolve_depth(const struct label_images *images, const struct plane *planes,
                               const struct row *row)
{
    const bool orthographic = camera_is_orthographic(images->rays.camera);
    const bool wide = lens_is_wide(images->rays.camera);
    for (int x = 0; x < row->width; x += SIMD_LANES) {
        const vhalf *product = (const vhalf *)(row->products + x);
        const vint primitives = viload(row->primitives + x);
        vfloat bounds[2] = {vsplat(planes[primitives[0]].nearest),
                            vsplat(planes[primitives[0]].furthest)};
        if (!is_even(primitives)) {
            vgather2(&planes->nearest, primitives * (int)(sizeof *planes / sizeof(float)), bounds);
        }
        // The NaN of a triangle with no area becomes the furthest.
        vfloat range = orthographic ? vnarrow(product[0], product[1])
                                    : vnarrow(1 / product[0], 1 / product[1]);
        vfloat depth = vmax(vmin(vabs(range), bounds[1]), bounds[0]);
        vint clamped = depth != range;
        for (int i = 0; images->ranges && i < MIN(row->width - x, SIMD_LANES); i++) {
            double exact = orthographic ? row->products[x + i] : 1 / row->products[x + i];
            images->ranges[row->first + (size_t)(x + i)] = clamped[i] ? depth[i] : exact;
        }
        if (wide) {
            vfloat forward = pixel_directions(&images->rays, vlanes() + x, visplat(row->number)).z;
            forward = vselect(vabs(forward) < LEAST_COSINE, vsplat(LEAST_COSINE), forward);
            depth =
                vselect(clamped, depth * forward + 0,
                        vnarrow(vwiden(forward, 0) / product[0], vwiden(forward, 1) / product[1]));
        }
        if (images->depth) {
            vstore_some(images->depth + row->first + x, (vint)depth, row->width - x);
        }
    }
}

SIMD_INLINE void resolve_row(const struct label_images *images, const struct visibility_band *band,
                             const struct tables *tables, const struct row *row)
{
    const uint32_t *primitives = row->primitives;
    for (int x = 0; tables->ids && x < row->width; x += SIMD_LANES) {
        vstore_some(images->instance + row->first + x, look_up(tables->ids, primitives + x),
                    row->width - x);
    }
    for (int x = 0; tables->colors && x < row->width; x += SIMD_LANES) {
        vstore_triples(images->instance_color + 3 * (row->first + (size_t)x),
                       look_up(tables->colors, primitives + x), row->width - x);
    }
    for (size_t x = 0; tables->instances && x < (size_t)row->width; x++) {
        images->samples[row->first + x] = (struct visibility_sample){
            tables->instances[primitives[x]], band->primitive_triangles[primitives[x]]};
    }
    if (tables->planes) {
        if (images->rays.directions) {
            find_products(&images->rays, tables->planes, row, true);
        } else {
            find_products(&images->rays, tables->planes, row, false);
        }
        resolve_depth(images, tables->planes, row);
    }
}

// Its first row, for primitive 0, is zero.
static void *make_table(bool wanted, size_t rows, size_t row_size)
{
    return wanted ? memset(memory_resize(NULL, rows, row_size), 0, row_size) : NULL;
}

static void resolve_indexed(const struct label_images *given, const struct visibility_band *band)
{
    const struct label_images copy = *given, *images = &copy; // Which no store can alias.
    const size_t count = band->primitive_count;
    const int width = images->rays.camera->width;
    const struct tables tables = {
        .planes = make_table(images->depth || images->ranges, count, sizeof(struct plane)),
        .ids = make_table(images->instance, count, sizeof(uint32_t)),
        .colors = make_table(images->instance_color, count, sizeof(uint32_t)),
        .instances = make_table(images->samples, count, sizeof(uint32_t))};
    fill_tables(&given->rays, band, &tables);
    double *products = memory_aligned(band->stride * sizeof *products);
    for (int i = 0; i < band->rows; i++) {
        const struct row row = {.primitives = band->samples + (size_t)i * band->stride,
                                .number = band->first_row + i,
                                .width = width,
                                .first = (size_t)(band->first_row + i) * (size_t)width,
                                .products = products};
        resolve_row(images, band, &tables, &row);
    }
    free(products);
    free(tables.planes);
    free(tables.ids);
    free(tables.colors);
    free(tables.instances);
}

// A driver's samples name their own triangles. Neighbours that are alike get one primitive.
static void resolve_named(const struct label_images *images, const struct visibility_band *band)
{
    const size_t width = (size_t)images->rays.camera->width,
                 stride = round_up(width, WIDEST_VECTOR);
    const size_t channels = (size_t)band->channels, room = stride * INDEXED_ROWS + 1;
    uint32_t *primitives = memory_zeroed(3 * room, sizeof *primitives);
    uint32_t *items = primitives + room, *triangles = items + room;
    for (int top = 0; top < band->rows; top += INDEXED_ROWS) {
        struct visibility_band indexed = {.samples = primitives,
                                          .channels = 1,
                                          .stride = stride,
                                          .primitive_items = items,
                                          .primitive_triangles = triangles,
                                          .first_row = band->first_row + top,
                                          .rows = MIN(band->rows - top, INDEXED_ROWS),
                                          .items = band->items};
        uint32_t count = 1;
        for (size_t row = 0; row < (size_t)indexed.rows; row++) {
            const uint32_t *sample = band->samples + ((size_t)top + row) * width * channels;
            uint32_t *out = primitives + row * stride, latest = 0;
            for (size_t x = 0; x < width; x++, sample += channels) {
                if (sample[0] != items[latest] || sample[1] != triangles[latest]) {
                    latest = sample[0] == 0 ? 0 : row > 0 ? out[x - stride] : 0;
                }
                if (sample[0] != 0 &&
                    (sample[0] != items[latest] || sample[1] != triangles[latest])) {
                    latest = count++;
                    items[latest] = sample[0];
                    triangles[latest] = sample[1];
                }
                out[x] = latest;
            }
        }
        indexed.primitive_count = count;
        resolve_indexed(images, &indexed);
    }
    free(primitives);
}

void FOR_THIS_CPU(resolve_labels)(const struct visibility_sink *sink,
                                  const struct visibility_band *band)
{
    (band->channels == 1 ? resolve_indexed : resolve_named)((const struct label_images *)sink,
                                                            band);
}
