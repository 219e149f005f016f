#include "render/programs.h"

#include <GLES3/gl31.h>
#include <stdio.h>

#include "render/attributes.h"
#include "shaders/mesh.frag.h"
#include "shaders/mesh.vert.h"

static bool attach(GLuint program, GLenum stage, const char *preamble, const char *source,
                   struct error *err)
{
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 2, (const char *[]){preamble, source}, NULL);
    glCompileShader(shader);
    GLint compiled = GL_FALSE;
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    if (!compiled) {
        char log[512] = "";
        glGetShaderInfoLog(shader, sizeof log, NULL, log);
        error_set(err, ERROR_RENDER_FAILED, "the driver rejects a shader: %s", log);
    }
    glAttachShader(program, shader);
    glDeleteShader(shader);
    return compiled;
}

static bool link_program(GLuint program, struct error *err)
{
    glLinkProgram(program);
    GLint linked = GL_FALSE;
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    if (!linked) {
        char log[512] = "";
        glGetProgramInfoLog(program, sizeof log, NULL, log);
        error_set(err, ERROR_RENDER_FAILED, "the driver cannot link a shader: %s", log);
    }
    return linked;
}

unsigned programs_get(struct programs *programs, unsigned features, unsigned suns,
                      struct error *err)
{
    unsigned *linked = &programs->linked[suns][features];
    if (*linked) {
        return *linked;
    }
    char preamble[512];
    snprintf(
        preamble, sizeof preamble,
        "#version 310 es\nprecision highp float;\nprecision highp int;\n"
        "#define LABELS %d\n#define COLOR %d\n#define LIT %d\n#define TEXTURED %d\n"
        "#define VERTEX_COLORS %d\n#define PLANES %d\n#define SUNS %u\n#define CLIP_CONTROL %d\n"
        "#define FACE_FACET %du\n#define FACE_INVERTED %du\n#define PLANE_COLUMNS %du\n"
        "#define FACE_NUMBER_SHIFT %d\n",
        !!(features & FEATURE_LABELS), !!(features & FEATURE_COLOR), !!(features & FEATURE_LIT),
        !!(features & FEATURE_TEXTURED), !!(features & FEATURE_VERTEX_COLORS),
        !!(features & FEATURE_PLANES), suns, programs->clip_control, FACE_FACET, FACE_INVERTED,
        PLANE_COLUMNS, FACE_NUMBER_SHIFT);
    GLuint program = glCreateProgram();
    if (!attach(program, GL_VERTEX_SHADER, preamble, shader_mesh_vert, err) ||
        !attach(program, GL_FRAGMENT_SHADER, preamble, shader_mesh_frag, err) ||
        !link_program(program, err)) {
        glDeleteProgram(program);
        return 0;
    }
    programs->count++;
    return *linked = program;
}

void programs_finish(struct programs *programs)
{
    for (int suns = 0; suns <= LIMIT_LIGHTS; suns++) {
        for (int features = 0; features < FEATURE_COMBINATIONS; features++) {
            glDeleteProgram(programs->linked[suns][features]);
        }
    }
}
