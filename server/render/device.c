#include "render/device.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>
#include <stdio.h>
#include <string.h>

#include <GLES2/gl2ext.h>

#include "base/memory.h"
#include "base/words.h"

#define MESA_ADVICE "on Debian or Ubuntu run: apt install libegl-mesa0 libgl1-mesa-dri"

enum { MOST_DEVICES = 64, SURFACELESS = -1 };

struct candidate {
    EGLDeviceEXT handle;
    int index;
    int cuda; // -1 if it has no CUDA number.
    bool software;
};

// EGL's devices in its order, or else Mesa's surfaceless platform alone.
struct candidates {
    struct candidate items[MOST_DEVICES];
    int count;
};

static bool has_extension(const char *extensions, const char *name)
{
    return extensions && words_find(extensions, name) >= 0;
}

static const struct candidate surfaceless = {.index = SURFACELESS, .cuda = -1, .software = true};

static struct candidates enumerate(void)
{
    PFNEGLQUERYDEVICESEXTPROC query_devices = (void *)eglGetProcAddress("eglQueryDevicesEXT");
    PFNEGLQUERYDEVICESTRINGEXTPROC query_text =
        (void *)eglGetProcAddress("eglQueryDeviceStringEXT");
    PFNEGLQUERYDEVICEATTRIBEXTPROC query_number =
        (void *)eglGetProcAddress("eglQueryDeviceAttribEXT");
    EGLDeviceEXT handles[MOST_DEVICES];
    struct candidates found = {0};
    if (!query_devices || !query_text || !query_number ||
        !query_devices(MOST_DEVICES - 1, handles, &found.count)) {
        found.count = 0;
    }
    bool any_software = false;
    for (int i = 0; i < found.count; i++) {
        const char *extensions = query_text(handles[i], EGL_EXTENSIONS);
        EGLAttrib cuda = -1;
        if (has_extension(extensions, "EGL_NV_device_cuda") &&
            !query_number(handles[i], EGL_CUDA_DEVICE_NV, &cuda)) {
            cuda = -1;
        }
        found.items[i] = (struct candidate){handles[i], i, (int)cuda,
                                            has_extension(extensions, "EGL_MESA_device_software")};
        any_software |= found.items[i].software;
    }
    if (!any_software) {
        found.items[found.count++] = surfaceless;
    }
    return found;
}

static bool make_context(struct device *device)
{
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                             EGL_OPENGL_ES3_BIT, EGL_NONE};
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1, EGL_NONE};
    EGLConfig config;
    EGLint count = 0;
    if (!eglInitialize(device->display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_ES_API) ||
        !eglChooseConfig(device->display, wanted, &config, 1, &count) || count == 0) {
        return false;
    }
    device->context = eglCreateContext(device->display, config, EGL_NO_CONTEXT, version);
    return device->context &&
           eglMakeCurrent(device->display, EGL_NO_SURFACE, EGL_NO_SURFACE, device->context);
}

static void describe(struct device *device)
{
    struct device_info *info = &device->info;
    snprintf(info->name, sizeof info->name, "%s", (const char *)glGetString(GL_RENDERER));
    snprintf(info->version, sizeof info->version, "%s", (const char *)glGetString(GL_VERSION));
    info->software = strstr(info->name, "llvmpipe") || strstr(info->name, "softpipe") ||
                     strstr(info->name, "SwiftShader");
    GLint viewport[2];
    glGetIntegerv(GL_MAX_VIEWPORT_DIMS, viewport);
    glGetIntegerv(GL_MAX_RENDERBUFFER_SIZE, &info->longest_side);
    info->longest_side = MIN(info->longest_side, MIN(viewport[0], viewport[1]));
    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &device->longest_texture);
    glGetIntegerv(GL_SUBPIXEL_BITS, &device->subpixel_bits);

    PFNGLCLIPCONTROLEXTPROC clip_control = (void *)eglGetProcAddress("glClipControlEXT");
    device->clip_control = clip_control && has_extension((const char *)glGetString(GL_EXTENSIONS),
                                                         "GL_EXT_clip_control");
    if (device->clip_control) {
        clip_control(GL_LOWER_LEFT_EXT, GL_ZERO_TO_ONE_EXT);
    }
}

void device_close(struct device *device)
{
    if (device->display) {
        eglMakeCurrent(device->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        if (device->context) {
            eglDestroyContext(device->display, device->context);
        }
        eglTerminate(device->display);
    }
    *device = (struct device){0};
}

static bool try_candidate(struct device *device, const struct candidate *candidate)
{
    *device = (struct device){.info.index = candidate->index};
    if (candidate->index == SURFACELESS) {
        setenv("LIBGL_ALWAYS_SOFTWARE", "1", 1);
        device->display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    } else {
        device->display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, candidate->handle, NULL);
    }
    if (!device->display || !make_context(device)) {
        device_close(device);
        return false;
    }
    describe(device);
    return true;
}

// Returns how many work.
static int list(const struct candidates *candidates, const char *joint, char *text, size_t size)
{
    size_t used = 0;
    int working = 0;
    text[0] = '\0';
    for (int i = 0; i < candidates->count && used < size; i++) {
        const struct candidate *candidate = &candidates->items[i];
        struct device device;
        bool works = try_candidate(&device, candidate);
        char number[16] = "cpu", alias[32] = "";
        if (candidate->index != SURFACELESS) {
            snprintf(number, sizeof number, "%d", candidate->index);
            snprintf(alias, sizeof alias, "%s", candidate->software ? " (cpu)" : "");
        }
        if (candidate->cuda >= 0) {
            snprintf(alias, sizeof alias, " (cuda:%d)", candidate->cuda);
        }
        used += (size_t)snprintf(text + used, size - used, "%s%s%s: %s", i > 0 ? joint : "", number,
                                 alias, works ? device.info.name : "no OpenGL ES 3.1");
        working += works;
        device_close(&device);
    }
    return working;
}

static bool fail_for_lack_of_drivers(struct error *err)
{
    return error_fail(err, ERROR_RENDER_FAILED, "no EGL driver offers OpenGL ES 3.1; " MESA_ADVICE);
}

static bool is_chosen(const struct candidate *candidate, const char *choice)
{
    char index[16], cuda[24];
    snprintf(index, sizeof index, "%d", candidate->index);
    snprintf(cuda, sizeof cuda, "cuda:%d", candidate->cuda);
    return (candidate->index >= 0 && strcmp(choice, index) == 0) ||
           (candidate->cuda >= 0 && strcmp(choice, cuda) == 0) ||
           (candidate->software && strcmp(choice, "cpu") == 0);
}

bool device_open(struct device *device, const char *choice, struct error *err)
{
    struct candidates candidates = enumerate();
    *device = (struct device){0};
    const struct candidate *end = candidates.items + candidates.count;
    bool automatic = strcmp(choice, "auto") == 0;
    for (const struct candidate *each = candidates.items; automatic && each < end; each++) {
        // Mesa may answer for a GPU that it cannot drive with its software renderer.
        if (!each->software && try_candidate(device, each) && !device->info.software) {
            return true;
        }
        device_close(device);
    }
    for (const struct candidate *each = candidates.items; each < end; each++) {
        if (is_chosen(each, automatic ? "cpu" : choice) && try_candidate(device, each)) {
            return true;
        }
    }
    char devices[640];
    if (list(&candidates, "; ", devices, sizeof devices) == 0) {
        return fail_for_lack_of_drivers(err);
    }
    return error_fail(err, ERROR_RENDER_FAILED, "no working device '%.40s'; the devices are %s",
                      choice, devices);
}

bool device_print_all(struct error *err)
{
    struct candidates candidates = enumerate();
    char devices[MOST_DEVICES * 256];
    if (list(&candidates, "\n", devices, sizeof devices) == 0) {
        return fail_for_lack_of_drivers(err);
    }
    puts(devices);
    return true;
}
