#include "importer/bake/origin.h"

enum { SAMPLES = 101, FAR_SIZES = 16 };

static int compare_doubles(const void *a, const void *b)
{
    return ORDER_OF(*(const double *)a, *(const double *)b);
}

// Medians, since scans have stray vertices, at zero above all.
struct vec3 origin_choose(const double *points, const uint32_t *corners, size_t count)
{
    double middle[3] = {0}, size = 1;
    size_t wanted = MIN(count, SAMPLES);
    for (size_t axis = 0; axis < 3; axis++) {
        double samples[SAMPLES];
        size_t found = 0;
        for (size_t i = 0; i < wanted; i++) {
            size_t corner = i * count / wanted;
            samples[found] = points[3 * (corners ? corners[corner] : corner) + axis];
            found += isfinite(samples[found]) != 0;
        }
        if (found > 0) {
            memory_sort(samples, found, sizeof *samples, compare_doubles);
            middle[axis] = rint(samples[found / 2]); // A whole number keeps floats exact.
            for (size_t i = 0; i < found; i++) {
                samples[i] = fabs(samples[i] - middle[axis]);
            }
            memory_sort(samples, found, sizeof *samples, compare_doubles);
            size = fmax(size, 2 * samples[found / 2]);
        }
    }
    struct vec3 origin = vec3_from_doubles(middle);
    double distance = vec3_length(origin);
    return distance > FAR_SIZES * size && distance < 1e15 ? origin : (struct vec3){0};
}

float *origin_subtract(const double *points, size_t count, struct vec3 origin)
{
    float *positions = memory_resize(NULL, count, sizeof(float[3]));
    for (size_t i = 0; i < 3 * count; i += 3) {
        vec3_store(&positions[i], vec3_sub(vec3_from_doubles(&points[i]), origin));
    }
    return positions;
}
