#include "common/animation/links.h"

#include <string.h>

uint32_t links_find(const struct model *model, const char *name)
{
    const struct model_link *links = model_items(model, model->links);
    for (uint32_t i = 0; i < model->links.count; i++) {
        if (strcmp(model_text(model, links[i].name), name) == 0) {
            return i;
        }
    }
    return MODEL_NONE;
}

static struct affine joint_motion(const struct model_link *link, double value)
{
    if (link->type == MODEL_JOINT_PRISMATIC) {
        struct affine slide = affine_identity;
        affine_set_column(&slide, 3, vec3_scale(link->axis, value));
        return slide;
    }
    struct vec3 axis = vec3_scale(link->axis, sin(value / 2));
    return affine_from_parts((struct vec3){0}, (double[]){axis.x, axis.y, axis.z, cos(value / 2)},
                             (struct vec3){1, 1, 1});
}

void links_start(const struct model *model, double *values)
{
    const struct model_link *links = model_items(model, model->links);
    for (size_t i = 0; i < model->links.count; i++) {
        values[i] = links[i].leader == MODEL_NONE ? 0 : links[i].offset;
    }
}

void links_place(const struct model *model, const double *values, struct affine *frames)
{
    const struct model_link *links = model_items(model, model->links);
    const struct model_node *nodes = model_items(model, model->nodes);
    for (size_t i = 0; i < model->links.count; i++) {
        frames[i] = nodes[i].local;
        if (links[i].type != MODEL_JOINT_FIXED) {
            struct affine motion = joint_motion(&links[i], values[i]);
            frames[i] = affine_multiply(&frames[i], &motion);
        }
        if (nodes[i].parent != MODEL_NONE) {
            frames[i] = affine_multiply(&frames[nodes[i].parent], &frames[i]);
        }
    }
}

struct affine links_part_transform(const struct model *model, const struct affine *frames,
                                   uint32_t part)
{
    const struct model_part *parts = model_items(model, model->parts);
    const struct model_node *nodes = model_items(model, model->nodes);
    const struct model_node *node = &nodes[parts[part].node];
    return affine_multiply(&frames[node->parent], &node->local);
}
