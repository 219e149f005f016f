#include "render/attributes.h"

#include <GLES3/gl31.h>

#include "base/memory.h"

#define VERTEX(field) BINDING_VERTICES, offsetof(struct vertex, field)
#define INSTANCE(field) BINDING_INSTANCES, offsetof(struct instance, field)

// In order of location.
static const struct {
    GLuint binding, offset;
    GLint size;
    GLenum type;
} attributes[] = {
    {VERTEX(position), 3, GL_FLOAT},
    {VERTEX(normal), 3, GL_FLOAT},
    {VERTEX(uv), 2, GL_FLOAT},
    {VERTEX(face), 1, GL_UNSIGNED_INT},
    [ATTRIBUTE_COLOR] = {BINDING_COLORS, 0, 4, GL_FLOAT},
    {INSTANCE(clip[0]), 4, GL_FLOAT},
    {INSTANCE(clip[1]), 4, GL_FLOAT},
    {INSTANCE(clip[2]), 4, GL_FLOAT},
    {INSTANCE(color), 4, GL_FLOAT},
    {INSTANCE(normal_columns[0]), 3, GL_FLOAT},
    {INSTANCE(normal_columns[1]), 3, GL_FLOAT},
    {INSTANCE(normal_columns[2]), 3, GL_FLOAT},
    {INSTANCE(label), 2, GL_UNSIGNED_INT},
    {INSTANCE(origin), 3, GL_FLOAT},
};

void attributes_declare(void)
{
    for (GLuint i = 0; i < COUNT_OF(attributes); i++) {
        if (attributes[i].type == GL_FLOAT) {
            glVertexAttribFormat(i, attributes[i].size, GL_FLOAT, GL_FALSE, attributes[i].offset);
        } else {
            glVertexAttribIFormat(i, attributes[i].size, attributes[i].type, attributes[i].offset);
        }
        glVertexAttribBinding(i, attributes[i].binding);
        if (i != ATTRIBUTE_COLOR) {
            glEnableVertexAttribArray(i);
        }
    }
    glVertexBindingDivisor(BINDING_INSTANCES, 1);
}
