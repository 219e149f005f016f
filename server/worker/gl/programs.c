#include "worker/gl/programs.h"

#include <assert.h>
#include <stdio.h>
#include <uthash.h>

#include "common/portal/reflector.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "shaders/classic.glsl.h"
#include "shaders/classic.h.h"
#include "shaders/color.h.h"
#include "shaders/filters.h.h"
#include "shaders/frame.glsl.h"
#include "shaders/light.h.h"
#include "shaders/mesh.frag.h"
#include "shaders/mesh.vert.h"
#include "shaders/portal.glsl.h"
#include "shaders/portal.h.h"
#include "shaders/real.glsl.h"
#include "shaders/screen.frag.h"
#include "shaders/screen.vert.h"
#include "shaders/shading.glsl.h"
#include "shaders/shadow.h.h"
#include "shaders/ties.glsl.h"
#include "shaders/varyings.glsl.h"
#include "worker/environment/environment_map.h"
#include "worker/gl/attributes.h"
#include "worker/gl/driver/api.h"
#include "worker/plan/classic_shadows.h"
#include "worker/plan/coplanar.h"

enum { MOST_PROGRAMS = 256, LOCATIONS = 64 };

struct program {
    struct variant variant;
    GLuint name;
    uint64_t uniforms; // A bit for each location that is in use.
    float values[LOCATIONS][4];
    UT_hash_handle hh;
};

static struct program *current; // One for the process, as its context is.

// For the caller to free().
static char *write_preamble(const struct variant *variant, bool clip_control)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) {
        return memory_copy_text("#error out of memory\n");
    }
    fputs("#version 310 es\nprecision highp float;\nprecision highp int;\n", out);
#define X(name) fprintf(out, "#define " #name " %d\n", !!(variant->features & FEATURE_##name));
    FEATURES(X)
#undef X
    fprintf(out, "#define REFLECTOR_BAND %f\n", REFLECTOR_BAND_M);
#define DEFINE(name, format) fprintf(out, "#define " #name " " format "\n", name)
    DEFINE(COPLANAR_SINE, "%e");
    DEFINE(DEPTH_SLACK, "%e");
    DEFINE(SLOPE_SLACK, "%e");
    DEFINE(FACE_INVERTED, "%du");
    DEFINE(FACE_NUMBER_SHIFT, "%d");
    DEFINE(CLASSIC_MAP_SIDE, "%d");
#undef DEFINE
    fprintf(out, "#define CLASSIC_LIGHTS %d\n#define SHADOWING_LIGHTS %d\n", LIMIT_CLASSIC_LIGHTS,
            variant->shadowing_lights);
    for (int step = 0; step < STEP_COUNT; step++) {
        fprintf(out, "#define STEP_%s %d\n", words_at(STEP_NAMES, step).text, step);
    }
    fprintf(out,
            "#define STEP %d\n#define TONE %d\n#define CLIP_CONTROL %d\n#define MOST_LIGHTS %d\n"
            "#define ENVIRONMENT_LEVELS %d\n",
            variant->step, variant->tone_mapping, clip_control, LIMIT_LIGHTS,
            ENVIRONMENT_MAP_LEVELS);
    fclose(out);
    return text;
}

// GL asks about a shader and about a program in the same way.
static bool succeeded(GLuint name, GLenum status, PFNGLGETSHADERIVPROC query,
                      PFNGLGETSHADERINFOLOGPROC read_log, const char *failure, struct error *err)
{
    GLint done = GL_FALSE;
    query(name, status, &done);
    if (!done) {
        char log[512] = "";
        read_log(name, sizeof log, NULL, log);
        error_set(err, ERROR_RENDER_FAILED, "the driver %s a shader: %s", failure, log);
    }
    return done;
}

static bool attach(GLuint program, GLenum stage, const char *preamble,
                   const struct variant *variant, struct error *err)
{
    bool vertex = stage == GL_VERTEX_SHADER, screen = variant->step != STEP_NONE;
    const char *for_screen[] = {
        preamble,          shader_real_glsl,
        shader_color_h,    shader_light_h,
        shader_filters_h,  shader_classic_h,
        shader_frame_glsl, vertex ? shader_screen_vert : shader_screen_frag};
    const char *for_mesh[] = {preamble,
                              vertex ? "#define VERTEX 1\n#define VARYING out\n"
                                     : "#define VERTEX 0\n#define VARYING in\n",
                              shader_real_glsl,
                              shader_color_h,
                              shader_light_h,
                              shader_portal_h,
                              shader_shadow_h,
                              shader_classic_h,
                              shader_frame_glsl,
                              shader_portal_glsl,
                              shader_shading_glsl,
                              shader_varyings_glsl,
                              shader_classic_glsl,
                              vertex ? "" : shader_ties_glsl,
                              vertex ? shader_mesh_vert : shader_mesh_frag};
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, screen ? COUNT_OF(for_screen) : COUNT_OF(for_mesh),
                   screen ? for_screen : for_mesh, NULL);
    glCompileShader(shader);
    bool compiled =
        succeeded(shader, GL_COMPILE_STATUS, glGetShaderiv, glGetShaderInfoLog, "rejects", err);
    glAttachShader(program, shader);
    glDeleteShader(shader);
    return compiled;
}

static bool link_program(GLuint program, struct error *err)
{
    glLinkProgram(program);
    return succeeded(program, GL_LINK_STATUS, glGetProgramiv, glGetProgramInfoLog, "cannot link",
                     err);
}

static GLuint build(struct programs *programs, const struct variant *variant)
{
    char *preamble = write_preamble(variant, programs->clip_control);
    GLuint name = glCreateProgram();
    if (!attach(name, GL_VERTEX_SHADER, preamble, variant, &programs->failure) ||
        !attach(name, GL_FRAGMENT_SHADER, preamble, variant, &programs->failure) ||
        !link_program(name, &programs->failure)) {
        glDeleteProgram(name);
        name = 0;
    }
    free(preamble);
    programs->compiled++;
    return name;
}

static uint64_t find_uniforms(GLuint program)
{
    GLint count = 0;
    uint64_t found = 0;
    glGetProgramInterfaceiv(program, GL_UNIFORM, GL_ACTIVE_RESOURCES, &count);
    for (GLint i = 0; i < count; i++) {
        GLint location = -1;
        glGetProgramResourceiv(program, GL_UNIFORM, (GLuint)i, 1, (GLenum[]){GL_LOCATION}, 1, NULL,
                               &location);
        found |= location >= 0 && location < LOCATIONS ? (uint64_t)1 << location : 0;
    }
    return found;
}

// A driver may drop a uniform that has no effect, and only Mesa forgives setting it then.
void programs_set(int location, const float *values, size_t count)
{
    void *held = (char *)current->values + (size_t)location * sizeof *current->values;
    assert(4 * (size_t)location + count <= 4 * (size_t)LOCATIONS);
    if (!(current->uniforms >> location & 1) || memcmp(held, values, count * sizeof *values) == 0) {
        return;
    }
    memcpy(held, values, count * sizeof *values);
    if (count == 1) {
        glUniform1f(location, values[0]);
    } else if (count == 2) {
        glUniform2f(location, values[0], values[1]);
    } else {
        glUniform4fv(location, (GLsizei)(count / 4), values);
    }
}

bool programs_use(struct programs *programs, const struct variant *variant)
{
    if (programs->failure.code != ERROR_NONE) {
        return false;
    }
    if (current && memcmp(&current->variant, variant, sizeof *variant) == 0) {
        return true;
    }
    struct program *program;
    HASH_FIND(hh, programs->linked, variant, sizeof *variant, program);
    if (!program) {
        if (HASH_COUNT(programs->linked) >= MOST_PROGRAMS) {
            programs_clear(programs);
        }
        program = memory_zeroed(1, sizeof *program);
        program->variant = *variant;
        program->name = build(programs, variant);
        program->uniforms = program->name ? find_uniforms(program->name) : 0;
        HASH_ADD(hh, programs->linked, variant, sizeof *variant, program);
    }
    glUseProgram(program->name);
    current = program;
    return program->name != 0;
}

void programs_clear(struct programs *programs)
{
    glUseProgram(0);
    current = NULL;
    struct program *program = programs->linked;
    HASH_CLEAR(hh, programs->linked);
    while (program) {
        struct program *next = program->hh.next;
        glDeleteProgram(program->name);
        free(program);
        program = next;
    }
}
