// The linker sends every call that makes or deletes an object through here (--wrap, in
// meson.build), so the count does not rest on the books of the code that might forget a delete.
#include "worker/gl/driver/object_count.h"

#include <GLES3/gl31.h>

static uint64_t live;

uint64_t gl_object_count(void)
{
    return live;
}

static uint64_t count_names(GLsizei count, const GLuint *names)
{
    uint64_t named = 0;
    for (GLsizei i = 0; i < count; i++) {
        named += names[i] != 0;
    }
    return named;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
#define DECLARE(function) __typeof__(function) __real_##function, __wrap_##function

#define COUNT(kind)                                                \
    DECLARE(glGen##kind);                                          \
    DECLARE(glDelete##kind);                                       \
    void __wrap_glGen##kind(GLsizei count, GLuint *names)          \
    {                                                              \
        __real_glGen##kind(count, names);                          \
        live += (uint64_t)count;                                   \
    }                                                              \
    void __wrap_glDelete##kind(GLsizei count, const GLuint *names) \
    {                                                              \
        live -= count_names(count, names);                         \
        __real_glDelete##kind(count, names);                       \
    }

COUNT(Buffers)
COUNT(Textures)
COUNT(Renderbuffers)
COUNT(Framebuffers)
COUNT(Samplers)
COUNT(VertexArrays)

DECLARE(glCreateProgram);
DECLARE(glDeleteProgram);

GLuint __wrap_glCreateProgram(void)
{
    GLuint name = __real_glCreateProgram();
    live += name != 0;
    return name;
}

void __wrap_glDeleteProgram(GLuint name)
{
    live -= name != 0;
    __real_glDeleteProgram(name);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
