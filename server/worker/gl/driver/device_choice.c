#include "worker/gl/driver/device_choice.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "worker/gl/driver/api.h"
#include "worker/gl/driver/cuda_devices.h"

#define MESA_ADVICE "on Debian or Ubuntu run: apt install libegl-mesa0 libgl1-mesa-dri"

#define CPU_AS_GPU "cpu-as-gpu"
#define ONE_KIND "the devices must be of one kind, or a frame would depend on which drew it: "

enum { MOST_DEVICES = MOST_CHOSEN_DEVICES, SURFACELESS = -1 };

struct candidate {
    EGLDeviceEXT handle;
    int index;
    int cuda; // As programs see it; -1 if they do not.
    bool software, hidden;
};

// EGL's devices in its order, or else Mesa's surfaceless platform alone.
struct candidates {
    struct candidate items[MOST_DEVICES];
    int count;
};

static const struct candidate surfaceless = {.index = SURFACELESS, .cuda = -1, .software = true};

// Where the machine has CUDA devices, a list of the visible ones hides all others.
static void apply_visible(struct candidates *found, const struct cuda_device *devices,
                          const char *visible)
{
    bool applies = visible && !*visible;
    for (int i = 0; i < found->count; i++) {
        applies |= visible && devices[i].number >= 0;
    }
    for (int i = 0; i < found->count; i++) {
        struct candidate *each = &found->items[i];
        each->cuda = cuda_visible_number(visible, devices, found->count, i);
        each->hidden = applies && each->cuda < 0 && !each->software;
    }
}

static struct candidates enumerate(const char *visible)
{
    PFNEGLQUERYDEVICESEXTPROC query_devices = (void *)eglGetProcAddress("eglQueryDevicesEXT");
    PFNEGLQUERYDEVICESTRINGEXTPROC query_text =
        (void *)eglGetProcAddress("eglQueryDeviceStringEXT");
    PFNEGLQUERYDEVICEATTRIBEXTPROC query_number =
        (void *)eglGetProcAddress("eglQueryDeviceAttribEXT");
    PFNEGLQUERYDEVICEBINARYEXTPROC query_bytes =
        (void *)eglGetProcAddress("eglQueryDeviceBinaryEXT");
    EGLDeviceEXT handles[MOST_DEVICES];
    struct cuda_device cuda_devices[MOST_DEVICES] = {0};
    struct candidates found = {0};
    // An address does not say that the function is there.
    const char *offered = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
    bool listed = extensions_include(offered, "EGL_EXT_device_base") ||
                  extensions_include(offered, "EGL_EXT_device_enumeration");
    if (!listed || !query_devices || !query_text || !query_number ||
        !query_devices(MOST_DEVICES - 1, handles, &found.count)) {
        found.count = 0;
    }
    bool any_software = false;
    for (int i = 0; i < found.count; i++) {
        const char *extensions = query_text(handles[i], EGL_EXTENSIONS);
        EGLAttrib cuda = -1;
        if (extensions_include(extensions, "EGL_NV_device_cuda") &&
            !query_number(handles[i], EGL_CUDA_DEVICE_NV, &cuda)) {
            cuda = -1;
        }
        cuda_devices[i].number = (int)cuda;
        if (query_bytes && extensions_include(extensions, "EGL_EXT_device_persistent_id")) {
            query_bytes(handles[i], EGL_DEVICE_UUID_EXT, UUID_BYTES, cuda_devices[i].uuid,
                        &(EGLint){0});
        }
        found.items[i] = (struct candidate){
            .handle = handles[i],
            .index = i,
            .software = extensions_include(extensions, "EGL_MESA_device_software")};
        any_software |= found.items[i].software;
    }
    apply_visible(&found, cuda_devices, visible);
    if (!any_software) {
        found.items[found.count++] = surfaceless;
    }
    return found;
}

static bool try_candidate(struct device *device, const struct candidate *candidate)
{
    EGLenum platform = EGL_PLATFORM_DEVICE_EXT;
    if (candidate->index == SURFACELESS) {
        setenv("LIBGL_ALWAYS_SOFTWARE", "1", 1);
        platform = EGL_PLATFORM_SURFACELESS_MESA;
    }
    return device_open(device, eglGetPlatformDisplay(platform, candidate->handle, NULL),
                       candidate->index);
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
        char number[16] = CPU_AS_GPU, alias[40] = "";
        if (candidate->index != SURFACELESS) {
            snprintf(number, sizeof number, "%d", candidate->index);
            snprintf(alias, sizeof alias, "%s", candidate->software ? " (" CPU_AS_GPU ")" : "");
        }
        if (candidate->cuda >= 0) {
            snprintf(alias, sizeof alias, " (cuda:%d)", candidate->cuda);
        } else if (candidate->hidden) {
            snprintf(alias, sizeof alias, " (not in CUDA_VISIBLE_DEVICES)");
        }
        used += (size_t)snprintf(text + used, size - used, "%s%s%s: %s", i > 0 ? joint : "", number,
                                 alias,
                                 works ? device.info.name : "no OpenGL ES 3.1 with 32-bit indices");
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
           (candidate->software && strcmp(choice, CPU_AS_GPU) == 0);
}

bool device_may_have_gpu(void)
{
    // NVIDIA's own library makes its device files, so its module counts too. dxg is WSL's.
    static const char *const signs[] = {"/dev/dri",     "/dev/nvidiactl", "/proc/driver/nvidia",
                                        "/dev/nvmap",   "/dev/dxg",       "/dev/mali0",
                                        "/dev/kgsl-3d0"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (access(signs[i], F_OK) == 0) {
            return true;
        }
    }
    return false;
}

int device_turn(const char *choice)
{
    const char *digits = choice + strlen("auto:");
    if (strncmp(choice, "auto:", strlen("auto:")) != 0) {
        return strcmp(choice, "auto") == 0 ? 0 : -1;
    }
    const size_t length = strspn(digits, "0123456789");
    return length > 0 && length < 10 && !digits[length] ? (int)strtol(digits, NULL, 10) : -1;
}

static int compare_for_auto(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->cuda != b->cuda ? ORDER_OF((unsigned)a->cuda, (unsigned)b->cuda)
                              : ORDER_OF(a->index, b->index);
}

// The GPUs that may be used, CUDA's first and in its order, from the one whose turn it is. Mesa
// lists CUDA's devices a second time, so the others take turns only where there are none of those.
static struct candidates usable(const struct candidates *candidates, int turn)
{
    struct candidates sorted = {0}, turned;
    int cuda = 0;
    for (int i = 0; i < candidates->count; i++) {
        const struct candidate *each = &candidates->items[i];
        if (!each->software && !each->hidden) {
            sorted.items[sorted.count++] = *each;
            cuda += each->cuda >= 0;
        }
    }
    qsort(sorted.items, (size_t)sorted.count, sizeof *sorted.items, compare_for_auto);
    turned = sorted;
    for (int i = 0, ring = cuda > 0 ? cuda : sorted.count; i < ring; i++) {
        turned.items[i] = sorted.items[(i + turn) % ring];
    }
    return turned;
}

// With `like`, only one of that kind will do.
static bool open_gpu(struct device *device, const struct candidates *gpus,
                     const struct device_info *like)
{
    for (int i = 0; i < gpus->count; i++) {
        // Mesa may answer for a GPU that it cannot drive with its software renderer.
        if (try_candidate(device, &gpus->items[i]) && !device->info.software &&
            (!like || devices_are_alike(like, &device->info))) {
            return true;
        }
        device_close(device);
    }
    return false;
}

// Every turn gets the kind of the first, so that the parts of a dataset match.
static bool open_in_turn(struct device *device, const struct candidates *candidates, int turn)
{
    const struct candidates gpus = usable(candidates, 0), turned = usable(candidates, turn);
    if (!open_gpu(device, &gpus, NULL)) {
        return false;
    }
    const struct device_info first = device->info;
    if (turned.items[0].index == gpus.items[0].index) {
        return true;
    }
    device_close(device);
    return open_gpu(device, &turned, &first);
}

static bool open_first(struct device *device, const struct candidates *candidates,
                       const char *choice)
{
    if (device_turn(choice) >= 0) {
        return open_in_turn(device, candidates, device_turn(choice));
    }
    for (int i = 0; i < candidates->count; i++) {
        if (is_chosen(&candidates->items[i], choice) &&
            try_candidate(device, &candidates->items[i])) {
            return true;
        }
    }
    return false;
}

static bool open_one(struct device *device, const struct candidates *candidates, const char *choice,
                     struct error *err)
{
    if (open_first(device, candidates, choice)) {
        return true;
    }
    if (device_turn(choice) >= 0) { // Listing them would load the software driver for nothing.
        return error_fail(err, ERROR_RENDER_FAILED, "no GPU works");
    }
    if (strcmp(choice, "cpu") == 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, ONE_KIND "'cpu' goes with no other");
    }
    char devices[640];
    if (list(candidates, "; ", devices, sizeof devices) == 0) {
        return fail_for_lack_of_drivers(err);
    }
    return error_fail(err, ERROR_RENDER_FAILED,
                      "no working device '%.40s'; the devices are cpu; %s", choice, devices);
}

static void add_choice(struct device_info *chosen, const struct device_info *device)
{
    if (chosen->count == 0) {
        *chosen = *device;
    }
    char *word = chosen->choices[chosen->count++];
    if (device->index == SURFACELESS) {
        snprintf(word, sizeof *chosen->choices, CPU_AS_GPU);
    } else {
        snprintf(word, sizeof *chosen->choices, "%d", device->index);
    }
}

// The device that `auto` takes, and the GPUs like it. This and the next leave the last one open.
static bool choose_all(struct device *device, const struct candidates *candidates,
                       struct device_info *chosen, struct error *err)
{
    if (!open_one(device, candidates, "auto", err)) {
        return false;
    }
    add_choice(chosen, &device->info);
    const struct candidates others = usable(candidates, 0);
    for (int i = 0; i < others.count; i++) {
        if (others.items[i].index != chosen->index) {
            device_close(device);
            if (try_candidate(device, &others.items[i]) &&
                devices_are_alike(chosen, &device->info)) {
                add_choice(chosen, &device->info);
            }
        }
    }
    return true;
}

struct device_choice device_next_choice(const char **choices)
{
    struct device_choice choice;
    const char *start = *choices + strspn(*choices, " "), *comma = strchr(start, ',');
    snprintf(choice.text, sizeof choice.text, "%.*s", (int)strcspn(start, ","), start);
    *choices = comma ? comma + 1 : NULL;
    return choice;
}

static bool choose_listed(struct device *device, const struct candidates *candidates,
                          const char *choices, struct device_info *chosen, struct error *err)
{
    do {
        struct device_choice choice = device_next_choice(&choices);
        device_close(device);
        if (chosen->count == MOST_CHOSEN_DEVICES) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED, "--device lists more than %d devices",
                              MOST_CHOSEN_DEVICES);
        }
        if (!open_one(device, candidates, choice.text, err)) {
            return false;
        }
        if (chosen->count > 0 && !devices_are_alike(chosen, &device->info)) {
            return error_fail(err, ERROR_INVALID_ARGUMENT,
                              ONE_KIND "'%s' (%s) differs from the first (%s)", choice.text,
                              device->info.name, chosen->name);
        }
        add_choice(chosen, &device->info);
    } while (choices);
    return true;
}

bool device_choose(struct device *device, const char *choices, struct error *err)
{
    const char *visible = cuda_take_visible();
    if (!gl_api_load(err)) {
        return false;
    }
    struct candidates candidates = enumerate(visible);
    struct device_info chosen = {0};
    *device = (struct device){0};
    bool ok = strcmp(choices, "all") == 0
                  ? choose_all(device, &candidates, &chosen, err)
                  : choose_listed(device, &candidates, choices, &chosen, err);
    if (ok && (!device->context || device->info.index != chosen.index)) {
        device_close(device);
        ok = open_one(device, &candidates, chosen.choices[0], err);
    }
    if (!ok) {
        device_close(device);
    }
    device->info = chosen;
    return ok;
}

bool device_print_all(struct error *err)
{
    const char *visible = cuda_take_visible();
    if (!gl_api_load(err)) {
        return false;
    }
    struct candidates candidates = enumerate(visible);
    char devices[MOST_DEVICES * 256];
    if (list(&candidates, "\n", devices, sizeof devices) == 0) {
        return fail_for_lack_of_drivers(err);
    }
    puts(devices);
    return true;
}
