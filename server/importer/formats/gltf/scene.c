// Nodes, skins and instances: where the meshes go.
#include "importer/formats/gltf/state.h"
#include "proto/limits.h"

struct visit {
    struct gltf_item *node;
    const struct gltf_item *parent; // NULL for a root.
};

struct walk {
    ARRAY(struct visit) pending;
    ARRAY(struct gltf_item *) order; // Of the nodes that have been added.
};

static struct affine from_columns(const double columns[16])
{
    struct affine affine;
    for (size_t i = 0; i < 12; i++) {
        affine.m[i / 4][i % 4] = columns[4 * (i % 4) + i / 4];
    }
    return affine;
}

// Leaves `values` alone if the accessor is absent.
static void widen(struct gltf_values accessor, size_t item, double *values)
{
    for (size_t i = 0; accessor.items && i < accessor.width; i++) {
        values[i] = ((const float *)accessor.items)[item * accessor.width + i];
    }
}

static uint32_t add_node(struct gltf *gltf, const cJSON *json, uint32_t parent)
{
    double matrix[16], position[3] = {0}, quat_xyzw[4] = {0, 0, 0, 1}, scale[3] = {1, 1, 1};
    if (gltf_numbers(gltf, json, "matrix", matrix, 16)) {
        struct affine local = from_columns(matrix);
        return builder_add_node(gltf->import->builder, parent, &local);
    }
    gltf_numbers(gltf, json, "translation", position, 3);
    gltf_numbers(gltf, json, "rotation", quat_xyzw, 4);
    gltf_numbers(gltf, json, "scale", scale, 3);
    return builder_add_posed_node(gltf->import->builder, parent, position, quat_xyzw, scale);
}

// Depth first, in the file's order, and without recursion, since chains can be long.
static void add_tree(struct gltf *gltf, struct walk *walk, struct gltf_item *root)
{
    ARRAY_PUSH(walk->pending, (struct visit){.node = root});
    while (walk->pending.count > 0 && !gltf->failed) {
        struct visit visit = walk->pending.items[--walk->pending.count];
        if (visit.node->ready) {
            gltf_fail(gltf, "nodes[%td] has two parents, or is its own ancestor",
                      visit.node - gltf->tables[GLTF_NODES].items);
            return;
        }
        visit.node->ready = true;
        visit.node->index =
            add_node(gltf, visit.node->json, visit.parent ? visit.parent->index : MODEL_NONE);
        const cJSON *visibility = gltf_extension(visit.node->json, "KHR_node_visibility");
        visit.node->hidden = (visit.parent && visit.parent->hidden) ||
                             cJSON_IsFalse(gltf_member(visibility, "visible"));
        ARRAY_PUSH(walk->order, visit.node);

        // cJSON links the first item back to the last.
        const cJSON *children = gltf_list(gltf, visit.node->json, "children");
        const cJSON *first = children ? children->child : NULL;
        for (const cJSON *number = first; number;) {
            number = number->prev;
            ARRAY_PUSH(walk->pending, (struct visit){.node = gltf_item(gltf, GLTF_NODES, number),
                                                     .parent = visit.node});
            number = number == first ? NULL : number;
        }
    }
}

static void add_other_trees(struct gltf *gltf, struct walk *walk)
{
    struct gltf_item *nodes = gltf->tables[GLTF_NODES].items;
    size_t count = gltf->tables[GLTF_NODES].count;
    bool *is_child = memory_zeroed(count, sizeof *is_child);
    for (size_t i = 0; i < count; i++) {
        const cJSON *children = gltf_list(gltf, nodes[i].json, "children"), *number;
        cJSON_ArrayForEach (number, children) {
            const struct gltf_item *child = gltf_item(gltf, GLTF_NODES, number);
            if (child) {
                is_child[child - nodes] = true;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_child[i] && !nodes[i].ready) {
            add_tree(gltf, walk, &nodes[i]);
        }
    }
    if (walk->order.count < count) {
        gltf_fail(gltf, "a node is its own ancestor");
    }
    free(is_child);
}

static uint32_t add_skin(struct gltf *gltf, struct gltf_item *skin)
{
    if (skin->ready) {
        return skin->index;
    }
    const cJSON *numbers = gltf_list(gltf, skin->json, "joints"), *number;
    struct gltf_values matrices = gltf_floats(gltf, skin->json, "inverseBindMatrices", 16);
    ARRAY(struct model_joint) joints = {0};
    cJSON_ArrayForEach (number, numbers) {
        const struct gltf_item *node = gltf_item(gltf, GLTF_NODES, number);
        if (!node || (matrices.items && joints.count == matrices.count)) {
            gltf_fail(gltf, "a skin has more joints than inverse bind matrices");
            break;
        }
        double matrix[16] = {[0] = 1, [5] = 1, [10] = 1};
        widen(matrices, joints.count, matrix);
        ARRAY_PUSH(joints,
                   (struct model_joint){.node = node->index, .inverse_bind = from_columns(matrix)});
    }
    skin->index = builder_add_skin(gltf->import->builder, joints.items, joints.count);
    skin->ready = true;
    free(joints.items);
    free(matrices.items);
    return skin->index;
}

static void set_morph_weights(struct gltf *gltf, const cJSON *owner, uint32_t node)
{
    size_t count = cJSON_GetArraySize(gltf_list(gltf, owner, "weights"));
    double *given = memory_zeroed(count, sizeof *given);
    float *weights = memory_zeroed(count, sizeof *weights);
    if (gltf_numbers(gltf, owner, "weights", given, count)) {
        for (size_t i = 0; i < count; i++) {
            weights[i] = given[i];
        }
        builder_set_morph_weights(gltf->import->builder, node, weights, count);
    }
    free(given);
    free(weights);
}

// Places the mesh of the file's node `json` on the model's node `node`.
static void add_parts(struct gltf *gltf, const cJSON *json, const struct gltf_item *mesh,
                      uint32_t node)
{
    gltf->part_count += MAX(mesh->mesh_count, 1);
    if (gltf->part_count > LIMIT_MODEL_PARTS) {
        gltf_fail(gltf, "a model may have %d parts", LIMIT_MODEL_PARTS);
        return;
    }
    struct builder *builder = gltf->import->builder;
    struct gltf_item *skin = gltf_follow(gltf, GLTF_SKINS, json, "skin");
    const char *name = gltf_text(*gltf_text(json, "name") ? json : mesh->json, "name");
    set_morph_weights(gltf, gltf_member(json, "weights") ? json : mesh->json, node);
    for (size_t i = 0; i < mesh->mesh_count; i++) {
        uint32_t index = gltf->meshes.items[mesh->first_mesh + i];
        bool skinned = skin && builder_joints_needed(builder, index) > 0;
        builder_add_part(builder, name, index, node, skinned ? add_skin(gltf, skin) : MODEL_NONE);
    }
}

static void add_instances(struct gltf *gltf, const struct gltf_item *node,
                          const struct gltf_item *mesh, const cJSON *attributes)
{
    struct gltf_values poses[] = {gltf_floats(gltf, attributes, "TRANSLATION", 3),
                                  gltf_floats(gltf, attributes, "ROTATION", 4),
                                  gltf_floats(gltf, attributes, "SCALE", 3)};
    size_t count = MAX(MAX(poses[0].count, poses[1].count), MAX(poses[2].count, 1));
    for (size_t i = 0; i < COUNT_OF(poses); i++) {
        if (poses[i].items && poses[i].count != count) {
            gltf_fail(gltf, "the attributes of EXT_mesh_gpu_instancing differ in length");
        }
    }
    for (size_t i = 0; i < count && !gltf->failed; i++) {
        double position[3] = {0}, quat_xyzw[4] = {0, 0, 0, 1}, scale[3] = {1, 1, 1};
        widen(poses[0], i, position);
        widen(poses[1], i, quat_xyzw);
        widen(poses[2], i, scale);
        add_parts(
            gltf, node->json, mesh,
            builder_add_posed_node(gltf->import->builder, node->index, position, quat_xyzw, scale));
    }
    for (size_t i = 0; i < COUNT_OF(poses); i++) {
        free(poses[i].items);
    }
}

static void place_mesh(struct gltf *gltf, const struct gltf_item *node, struct gltf_item *mesh)
{
    gltf_add_mesh(gltf, mesh);
    const cJSON *instancing = gltf_extension(node->json, "EXT_mesh_gpu_instancing");
    if (instancing) {
        add_instances(gltf, node, mesh, gltf_member(instancing, "attributes"));
    } else {
        add_parts(gltf, node->json, mesh, node->index);
    }
}

void gltf_add_scene(struct gltf *gltf)
{
    const struct gltf_item *scene = gltf_follow(gltf, GLTF_SCENES, gltf->root, "scene");
    scene = scene ? scene : gltf->tables[GLTF_SCENES].items;
    const cJSON *roots = gltf_list(gltf, scene ? scene->json : NULL, "nodes"), *number;
    struct walk walk = {0};
    cJSON_ArrayForEach (number, roots) {
        struct gltf_item *root = gltf_item(gltf, GLTF_NODES, number);
        if (root && !root->ready) {
            add_tree(gltf, &walk, root);
        }
    }
    // Nodes outside the scene may still be joints. In a file without scenes, all are shown.
    size_t in_scene = walk.order.count;
    add_other_trees(gltf, &walk);
    size_t meshes = 0, hidden = 0;
    for (size_t i = 0; i < (scene ? in_scene : walk.order.count) && !gltf->failed; i++) {
        const struct gltf_item *node = walk.order.items[i];
        struct gltf_item *mesh = gltf_follow(gltf, GLTF_MESHES, node->json, "mesh");
        meshes += mesh != NULL;
        hidden += mesh && node->hidden;
        if (mesh && !node->hidden) {
            place_mesh(gltf, node, mesh);
        }
        if (!node->hidden) {
            gltf_add_light(gltf, node);
        }
    }
    if (hidden > 0 && hidden == meshes) {
        gltf_fail(gltf, "every node with a mesh is hidden by KHR_node_visibility");
    }
    free(walk.pending.items);
    free(walk.order.items);
}
