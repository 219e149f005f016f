#include "worker/gl/attributes.h"

#include <stddef.h>

#include "worker/gl/driver/api.h"

enum { FIRST_EXTRA = 4, FIRST_INSTANCE_ROW = 6 };

static void declare(GLuint location, enum binding binding, size_t offset, GLint size, GLenum type)
{
    if (type == GL_FLOAT) {
        glVertexAttribFormat(location, size, type, GL_FALSE, (GLuint)offset);
    } else {
        glVertexAttribIFormat(location, size, type, (GLuint)offset);
    }
    glVertexAttribBinding(location, binding);
    glEnableVertexAttribArray(location);
}

void attributes_declare(void)
{
    declare(0, BINDING_VERTICES, offsetof(struct vertex, position), 3, GL_FLOAT);
    declare(1, BINDING_VERTICES, offsetof(struct vertex, normal), 3, GL_FLOAT);
    declare(2, BINDING_VERTICES, offsetof(struct vertex, uv), 2, GL_FLOAT);
    declare(3, BINDING_VERTICES, offsetof(struct vertex, face), 4, GL_UNSIGNED_INT);
    declare(FIRST_EXTRA, BINDING_EXTRAS, offsetof(struct vertex_extras, color), 4, GL_FLOAT);
    declare(FIRST_EXTRA + 1, BINDING_EXTRAS, offsetof(struct vertex_extras, second_uv), 2,
            GL_FLOAT);
    for (GLuint row = 0; row < INSTANCE_ROWS; row++) {
        declare(FIRST_INSTANCE_ROW + row, BINDING_INSTANCES, row * sizeof(float[4]), 4, GL_FLOAT);
    }
    declare(FIRST_INSTANCE_ROW + INSTANCE_ROWS, BINDING_INSTANCES,
            offsetof(struct instance_attributes, label), 2, GL_UNSIGNED_INT);
    glVertexBindingDivisor(BINDING_INSTANCES, 1);
}

void attributes_enable_extras(bool enabled)
{
    for (GLuint location = FIRST_EXTRA; location < FIRST_INSTANCE_ROW; location++) {
        (enabled ? glEnableVertexAttribArray : glDisableVertexAttribArray)(location);
    }
}
