// Preloaded into a server by gpus.py, it stands between the workers and Mesa. $SHIM_FOLDER holds:
//   gpus         a letter for each GPU that the software device is to pass for, naming its kind
//   FAULT.once   the next call that can fail in that way does, in whichever worker
//   FAULT.always every such call does
//   small.always the device draws at most 2048 pixels a side, and has textures of twice that
//   wide.always  integers can be read only in four channels
//   trace        if it is there, gets a line for each call of interest
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl32.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are Khronos's.

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define DRAW_FROM "glDrawElementsInstancedBaseVertexBaseInstanceEXT"

enum { MOST_GPUS = 8, GARBAGE = 0x5a, LEAST_SIDE = 2048 };

static char gpus[MOST_GPUS + 1], renderer[] = "Make ?"; // A GPU's handle is its letter's address.
static GLenum error, reset;
static bool tells_of_resets, spoilt;

static const char *path_of(const char *name, const char *ending)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%s", getenv("SHIM_FOLDER"), name, ending);
    return path;
}

static bool is_due(const char *fault)
{
    return unlink(path_of(fault, ".once")) == 0 || access(path_of(fault, ".always"), F_OK) == 0;
}

static bool has_room_for(const char *fault)
{
    bool due = is_due(fault);
    error = due ? GL_OUT_OF_MEMORY : error;
    return !due;
}

static void trace(const char *call, long number)
{
    int file = open(path_of("trace", ""), O_WRONLY | O_APPEND);
    if (file >= 0) {
        dprintf(file, "%s %ld\n", call, number);
        close(file);
    }
}

static EGLBoolean query_devices(EGLint room, EGLDeviceEXT *devices, EGLint *count)
{
    for (*count = 0; *count < room && gpus[*count]; ++*count) {
        devices[*count] = &gpus[*count];
    }
    return EGL_TRUE;
}

static const char *query_device_text(EGLDeviceEXT device, EGLint name)
{
    (void)device, (void)name;
    return "EGL_NV_device_cuda EGL_EXT_device_persistent_id";
}

// CUDA numbers them the other way round.
static EGLBoolean query_device_number(EGLDeviceEXT device, EGLint name, EGLAttrib *value)
{
    (void)name;
    *value = (EGLAttrib)strlen(device) - 1;
    return EGL_TRUE;
}

// Each byte of a GPU's UUID is 0xa0 and its index.
static EGLBoolean query_device_bytes(EGLDeviceEXT device, EGLint name, EGLint room, void *value,
                                     EGLint *size)
{
    (void)name;
    memset(value, 0xa0 + (int)((char *)device - gpus), (size_t)(*size = room));
    return EGL_TRUE;
}

static GLenum reset_status(void)
{
    return tells_of_resets ? reset : GL_NO_ERROR;
}

static void draw_from(GLenum mode, GLsizei count, GLenum type, const void *indices,
                      GLsizei instances, GLint vertex, GLuint instance);

static bool is_posing(void)
{
    int file = open(path_of("gpus", ""), O_RDONLY);
    bool posing = file >= 0 && read(file, gpus, MOST_GPUS) > 0;
    if (file >= 0) {
        close(file);
    }
    return posing;
}

int access(const char *path, int mode)
{
    return strcmp(path, "/dev/dxg") == 0 && is_posing() ? 0 : REAL(access)(path, mode);
}

__eglMustCastToProperFunctionPointerType eglGetProcAddress(const char *name)
{
    const bool posing = is_posing();
    const struct {
        const char *start;
        void *function;
    } own[] = {{"glGetGraphicsResetStatus", reset_status},
               {DRAW_FROM, draw_from},
               {"eglQueryDeviceBinaryEXT", posing ? query_device_bytes : NULL},
               {"eglQueryDevicesEXT", posing ? query_devices : NULL},
               {"eglQueryDeviceStringEXT", posing ? query_device_text : NULL},
               {"eglQueryDeviceAttribEXT", posing ? query_device_number : NULL}};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
        if (own[i].function && strncmp(name, own[i].start, strlen(own[i].start)) == 0) {
            return (__eglMustCastToProperFunctionPointerType)own[i].function;
        }
    }
    return REAL(eglGetProcAddress)(name);
}

EGLDisplay eglGetPlatformDisplay(EGLenum platform, void *device, const EGLAttrib *attributes)
{
    if (!gpus[0] || platform != EGL_PLATFORM_DEVICE_EXT) {
        return REAL(eglGetPlatformDisplay)(platform, device, attributes);
    }
    trace("opened", (char *)device - gpus);
    renderer[5] = *(char *)device;
    setenv("LIBGL_ALWAYS_SOFTWARE", "1", 1);
    return REAL(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, attributes);
}

// A driver tells of resets only if it was asked to. The software one cannot be asked.
const char *eglQueryString(EGLDisplay display, EGLint name)
{
    return display && name == EGL_EXTENSIONS ? "EGL_EXT_create_context_robustness"
                                             : REAL(eglQueryString)(display, name);
}

EGLContext eglCreateContext(EGLDisplay display, EGLConfig config, EGLContext shared,
                            const EGLint *attributes)
{
    EGLint rest[16], *end = rest;
    for (; *attributes != EGL_NONE; attributes += 2) {
        if (*attributes == EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT) {
            tells_of_resets = attributes[1] == EGL_LOSE_CONTEXT_ON_RESET_EXT;
        } else {
            end = mempcpy(end, attributes, 2 * sizeof *end);
        }
    }
    *end = EGL_NONE;
    return REAL(eglCreateContext)(display, config, shared, rest);
}

const GLubyte *glGetString(GLenum name)
{
    return name == GL_RENDERER && gpus[0] ? (const GLubyte *)renderer : REAL(glGetString)(name);
}

GLenum glGetError(void)
{
    GLenum first = error;
    error = GL_NO_ERROR;
    return first ? first : REAL(glGetError)();
}

void glBufferSubData(GLenum target, GLintptr offset, GLsizeiptr size, const void *data)
{
    if (has_room_for("buffer")) {
        trace("upload", size);
        REAL(glBufferSubData)(target, offset, size, data);
    }
}

void glTexStorage2D(GLenum target, GLsizei levels, GLenum format, GLsizei width, GLsizei height)
{
    if (has_room_for(levels > 1 ? "texture" : "target")) {
        REAL(glTexStorage2D)(target, levels, format, width, height);
    }
}

void glGetIntegerv(GLenum name, GLint *values)
{
    REAL(glGetIntegerv)(name, values);
    if (name == GL_IMPLEMENTATION_COLOR_READ_FORMAT && is_due("wide")) {
        *values = GL_RGBA_INTEGER;
    }
    int count = name == GL_MAX_VIEWPORT_DIMS
                    ? 2
                    : name == GL_MAX_RENDERBUFFER_SIZE || name == GL_MAX_TEXTURE_SIZE;
    for (int i = 0; i < count && is_due("small"); i++) {
        values[i] = name == GL_MAX_TEXTURE_SIZE ? 2 * LEAST_SIDE : LEAST_SIDE;
    }
}

// A viewport that is too large is cut down without an error.
void glViewport(GLint x, GLint y, GLsizei width, GLsizei height)
{
    GLint most[2];
    glGetIntegerv(GL_MAX_VIEWPORT_DIMS, most);
    REAL(glViewport)(x, y, MIN(width, most[0]), MIN(height, most[1]));
}

// Without it, faces that tie are left to the depth test.
void glPolygonOffset(GLfloat slope, GLfloat units)
{
    const bool due = is_due("ties");
    REAL(glPolygonOffset)(due ? 0 : slope, due ? 0 : units);
}

void glDepthFunc(GLenum test)
{
    if (is_due("crash")) {
        raise(SIGKILL);
    }
    REAL(glDepthFunc)(is_due("depth") ? GL_ALWAYS : test);
}

static GLint setting(GLenum name)
{
    GLint value = 0;
    glGetIntegerv(name, &value);
    return value;
}

// Of the current program. -1 beyond the last resource.
static GLint property_of(GLenum interface, GLint index, GLenum property)
{
    GLint count = 0, value = -1;
    GLuint program = (GLuint)setting(GL_CURRENT_PROGRAM);
    glGetProgramInterfaceiv(program, interface, GL_ACTIVE_RESOURCES, &count);
    if (index < count) {
        glGetProgramResourceiv(program, interface, (GLuint)index, 1, &property, 1, NULL, &value);
    }
    return value;
}

static bool is_active(GLenum interface, GLint location)
{
    for (GLint i = 0; property_of(interface, i, GL_TYPE) >= 0; i++) {
        if (property_of(interface, i, GL_LOCATION) == location) {
            return true;
        }
    }
    return false;
}

static bool is_target(GLint texture)
{
    bool found = false;
    for (GLenum i = 0; i < 4; i++) {
        GLenum point = i < 3 ? GL_COLOR_ATTACHMENT0 + i : GL_DEPTH_ATTACHMENT;
        GLint type = 0, name = 0;
        glGetFramebufferAttachmentParameteriv(GL_FRAMEBUFFER, point,
                                              GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE, &type);
        glGetFramebufferAttachmentParameteriv(GL_FRAMEBUFFER, point,
                                              GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME, &name);
        found |= type == GL_TEXTURE && name == texture;
    }
    return found;
}

// These set no error, and do no harm on the CPU: sampling nothing or an image that is being drawn,
// and leaving a target unwritten.
static void trace_undefined(void)
{
    GLint active = setting(GL_ACTIVE_TEXTURE), type, unit;
    for (GLint i = 0; (type = property_of(GL_UNIFORM, i, GL_TYPE)) >= 0; i++) {
        GLenum binding = type == GL_SAMPLER_2D                ? GL_TEXTURE_BINDING_2D
                         : type == GL_SAMPLER_CUBE            ? GL_TEXTURE_BINDING_CUBE_MAP
                         : type == GL_SAMPLER_2D_ARRAY_SHADOW ? GL_TEXTURE_BINDING_2D_ARRAY
                                                              : GL_NONE;
        if (binding) {
            glGetUniformiv((GLuint)setting(GL_CURRENT_PROGRAM),
                           property_of(GL_UNIFORM, i, GL_LOCATION), &unit);
            glActiveTexture(GL_TEXTURE0 + (GLenum)unit);
            trace(setting(binding) && !is_target(setting(binding)) ? "sampled" : "undefined", unit);
        }
    }
    glActiveTexture((GLenum)active);
    for (GLint i = 0; i < 3; i++) {
        if (setting(GL_DRAW_BUFFER0 + (GLenum)i) != GL_NONE && !is_active(GL_PROGRAM_OUTPUT, i)) {
            trace("unwritten", i);
        }
    }
}

void glDrawArrays(GLenum mode, GLint first, GLsizei count)
{
    trace_undefined();
    REAL(glDrawArrays)(mode, first, count);
}

static bool may_draw(GLsizei count, GLsizei instances)
{
    trace_undefined();
    trace("triangles", (long)count / 3 * instances);
    reset = is_due("reset") ? GL_UNKNOWN_CONTEXT_RESET : reset;
    return !reset;
}

void glDrawElementsInstanced(GLenum mode, GLsizei count, GLenum type, const void *indices,
                             GLsizei instances)
{
    if (may_draw(count, instances)) {
        REAL(glDrawElementsInstanced)(mode, count, type, indices, instances);
    }
}

static void draw_from(GLenum mode, GLsizei count, GLenum type, const void *indices,
                      GLsizei instances, GLint vertex, GLuint instance)
{
    if (may_draw(count, instances)) {
        ((__typeof__(&draw_from))REAL(eglGetProcAddress)(DRAW_FROM))(mode, count, type, indices,
                                                                     instances, vertex, instance);
    }
}

// As on a GPU, a job is not done the moment that it has been sent.
GLenum glClientWaitSync(GLsync fence, GLbitfield flags, GLuint64 nanoseconds)
{
    static unsigned calls;
    return ++calls % 3 ? GL_TIMEOUT_EXPIRED : REAL(glClientWaitSync)(fence, flags, nanoseconds);
}

GLsync glFenceSync(GLenum condition, GLbitfield flags)
{
    trace("fence", 0);
    return REAL(glFenceSync)(condition, flags);
}

void *glMapBufferRange(GLenum target, GLintptr offset, GLsizeiptr size, GLbitfield access)
{
    trace("map", size);
    void *data = has_room_for("map") ? REAL(glMapBufferRange)(target, offset, size, access) : NULL;
    spoilt = data && is_due("spoil");
    return spoilt || (data && is_due("garble")) ? memset(data, GARBAGE, (size_t)size) : data;
}

GLboolean glUnmapBuffer(GLenum target)
{
    return REAL(glUnmapBuffer)(target) && !spoilt;
}

// Mesa alone forgives setting a uniform that the linker has dropped.
static GLint in_use(GLint location)
{
    if (location >= 0 && !is_active(GL_UNIFORM, location)) {
        trace("dropped", location);
    }
    return location;
}

#define UNIFORM(name, parameters, ...)             \
    void name parameters                           \
    {                                              \
        REAL(name)(in_use(location), __VA_ARGS__); \
    }

UNIFORM(glUniform1f, (GLint location, GLfloat x), x)
UNIFORM(glUniform2f, (GLint location, GLfloat x, GLfloat y), x, y)
UNIFORM(glUniform2ui, (GLint location, GLuint x, GLuint y), x, y)
UNIFORM(glUniform4f, (GLint location, GLfloat x, GLfloat y, GLfloat z, GLfloat w), x, y, z, w)
UNIFORM(glUniform4fv, (GLint location, GLsizei count, const GLfloat *values), count, values)

// An importer sets its time limit first of all.
unsigned alarm(unsigned seconds)
{
    if (is_due("stall")) {
        pause();
    }
    return REAL(alarm)(seconds);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
