#include "worker/path/oidn.h"

#include <dlfcn.h>

// From its header, which few systems have.
enum { DEVICE_CPU = 1, FORMAT_FLOAT3 = 3, QUALITY_BALANCED = 5 };
#define OIDN_CALLS(CALL)                                                                        \
    CALL(void *, NewDevice, int)                                                                \
    CALL(void, SetDeviceBool, void *, const char *, bool)                                       \
    CALL(void, CommitDevice, void *)                                                            \
    CALL(int, GetDeviceError, void *, const char **)                                            \
    CALL(void *, NewFilter, void *, const char *)                                               \
    CALL(void, SetSharedFilterImage, void *, const char *, void *, int, size_t, size_t, size_t, \
         size_t, size_t)                                                                        \
    CALL(void, SetFilterBool, void *, const char *, bool)                                       \
    CALL(void, SetFilterInt, void *, const char *, int)                                         \
    CALL(void, CommitFilter, void *)                                                            \
    CALL(void, ExecuteFilter, void *)                                                           \
    CALL(void, ReleaseFilter, void *)

static struct {
#define MEMBER(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    OIDN_CALLS(MEMBER)
    void *device;
} oidn;

static bool check(struct error *err)
{
    const char *message = NULL;
    return oidn.GetDeviceError(oidn.device, &message) == 0 ||
           error_fail(err, ERROR_RENDER_FAILED, "Open Image Denoise failed: %s",
                      message ? message : "");
}

bool oidn_load(struct error *err)
{
    if (oidn.device) {
        return true;
    }
    const char *given = getenv("LENSCAST_OIDN");
    void *library = dlopen(given && *given ? given : "libOpenImageDenoise.so.2", RTLD_NOW);
    bool whole = library;
#define FIND(result, name, ...) \
    whole = whole && (*(void **)&oidn.name = dlsym(library, "oidn" #name));
    OIDN_CALLS(FIND)
    if (!whole) {
        return error_fail(
            err, ERROR_INVALID_ARGUMENT,
            "the server lacks Open Image Denoise 2 (%s); `lenscast doctor` says how to get it",
            dlerror());
    }
    oidn.device = oidn.NewDevice(DEVICE_CPU);
    if (!oidn.device) {
        const char *message = NULL;
        oidn.GetDeviceError(NULL, &message);
        return error_fail(err, ERROR_RENDER_FAILED,
                          "Open Image Denoise did not start (%s). If it came with a newer "
                          "libstdc++.so.6 than the system's, name that file in $LD_PRELOAD",
                          message ? message : "");
    }
    oidn.SetDeviceBool(oidn.device, "setAffinity", false);
    oidn.CommitDevice(oidn.device);
    return check(err);
}

static float *value_at(const struct float_image *image, int channel, size_t pixel)
{
    const size_t width = (size_t)image->width;
    return image->values.items + (size_t)channel * image->plane_size +
           pixel / width * image->stride + pixel % width;
}

bool oidn_denoise(struct float_image *light, const struct float_image *guides, struct error *err)
{
    if (!oidn_load(err)) {
        return false;
    }
    const size_t width = (size_t)light->width, height = (size_t)light->height;
    float(*pixels)[9] = memory_resize(NULL, width * height, sizeof *pixels);
    for (size_t i = 0; i < width * height; i++) {
        for (int k = 0; k < 9; k++) {
            pixels[i][k] = k < 3 ? *value_at(light, k, i) : *value_at(guides, k - 3, i);
        }
    }
    static const char *const names[] = {"color", "albedo", "normal", "output"};
    void *filter = oidn.NewFilter(oidn.device, "RT");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        oidn.SetSharedFilterImage(filter, names[i], pixels, FORMAT_FLOAT3, width, height,
                                  i % 3 * sizeof(float[3]), sizeof *pixels, 0);
    }
    oidn.SetFilterBool(filter, "hdr", true);
    oidn.SetFilterInt(filter, "quality", QUALITY_BALANCED);
    oidn.CommitFilter(filter);
    oidn.ExecuteFilter(filter);
    oidn.ReleaseFilter(filter);
    for (size_t i = 0; i < 3 * width * height; i++) {
        *value_at(light, (int)(i % 3), i / 3) = pixels[i / 3][i % 3];
    }
    free(pixels);
    return check(err);
}
