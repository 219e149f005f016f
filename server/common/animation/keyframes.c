#include "common/animation/keyframes.h"

// The last key that is not after `time`, or else the first. Comparing floats lets a client's 0.1
// reach the file's 0.1.
static size_t find_key(const float *times, size_t count, float time)
{
    size_t low = 0, high = count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (times[middle] <= time) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}

static double quat_dot(const float *a, const float *b)
{
    return vec3_dot(vec3_from_floats(a), vec3_from_floats(b)) + (double)a[3] * b[3];
}

static void slerp(const float *from, const float *to, double share, double *value)
{
    double from_length = sqrt(quat_dot(from, from)), to_length = sqrt(quat_dot(to, to));
    double keep = 1 - share, take = share;
    if (from_length > 0 && to_length > 0) {
        double cosine = quat_dot(from, to) / (from_length * to_length);
        if (fabs(cosine) < 1 - 1e-9) {
            double angle = acos(fabs(cosine));
            keep = sin(keep * angle) / sin(angle);
            take = sin(take * angle) / sin(angle);
        }
        keep /= from_length;
        take /= cosine < 0 ? -to_length : to_length;
    }
    for (size_t i = 0; i < 4; i++) {
        value[i] = keep * from[i] + take * to[i];
    }
}

// `from` is a key's value. Its out-tangent, the next in-tangent and the next value follow it.
static void hermite(const float *from, size_t width, double share, double seconds, double *value)
{
    double rest = 1 - share, take = share * share * (3 - 2 * share);
    double leave = seconds * share * rest * rest, arrive = -seconds * share * share * rest;
    for (size_t i = 0; i < width; i++) {
        value[i] = (1 - take) * from[i] + leave * from[width + i] + arrive * from[2 * width + i] +
                   take * from[3 * width + i];
    }
}

void keyframes_sample(const struct model *model, const struct model_channel *channel, double time,
                      double *value)
{
    const float *times = model_items(model, channel->times);
    const float *values = model_items(model, channel->values);
    size_t count = channel->times.count, width = channel->width;
    time = MIN(time, times[count - 1]);
    size_t key = time < times[0] ? 0 : find_key(times, count, (float)time);
    bool cubic = channel->curve == MODEL_CURVE_CUBIC;
    bool rotation = channel->path == MODEL_PATH_ROTATION;
    const float *from = values + width * (cubic ? 3 * key + 1 : key);

    if (channel->curve == MODEL_CURVE_STEP || key + 1 == count || time <= times[key]) {
        for (size_t i = 0; i < width; i++) {
            value[i] = from[i];
        }
    } else {
        double seconds = (double)times[key + 1] - times[key], share = (time - times[key]) / seconds;
        if (cubic) {
            hermite(from, width, share, seconds, value);
        } else if (rotation) {
            slerp(from, from + width, share, value);
        } else {
            for (size_t i = 0; i < width; i++) {
                value[i] = (1 - share) * from[i] + share * from[width + i];
            }
        }
    }
    if (rotation) {
        struct vec3 axis = vec3_from_doubles(value);
        value[3] = isnormal(vec3_dot(axis, axis) + value[3] * value[3]) ? value[3] : 1;
    }
}
