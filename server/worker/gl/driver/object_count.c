// Every call that makes or deletes an object comes through here, so the count does not rest on the
// books of the code that might forget a delete.
#include "worker/gl/driver/object_count.h"

#include "worker/gl/driver/api.h"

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

#define KINDS(X) X(Buffers) X(Textures) X(Renderbuffers) X(Framebuffers) X(Samplers) X(VertexArrays)

#define X(kind)                                                   \
    static PFNGLGENBUFFERSPROC real_gen_##kind;                   \
    static PFNGLDELETEBUFFERSPROC real_delete_##kind;             \
    static void gen_##kind(GLsizei count, GLuint *names)          \
    {                                                             \
        real_gen_##kind(count, names);                            \
        live += (uint64_t)count;                                  \
    }                                                             \
    static void delete_##kind(GLsizei count, const GLuint *names) \
    {                                                             \
        live -= count_names(count, names);                        \
        real_delete_##kind(count, names);                         \
    }
KINDS(X)
#undef X

static PFNGLCREATEPROGRAMPROC real_create_program;
static PFNGLDELETEPROGRAMPROC real_delete_program;

static GLuint create_program(void)
{
    GLuint name = real_create_program();
    live += name != 0;
    return name;
}

static void delete_program(GLuint name)
{
    live -= name != 0;
    real_delete_program(name);
}

void gl_object_count_start(void)
{
#define INTERCEPT(function, own) real_##own = (function), (function) = own;
#define X(kind) INTERCEPT(glGen##kind, gen_##kind) INTERCEPT(glDelete##kind, delete_##kind)
    KINDS(X)
    INTERCEPT(glCreateProgram, create_program)
    INTERCEPT(glDeleteProgram, delete_program)
}
