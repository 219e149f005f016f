// The skins of COLLADA and FBX.
#include "importer/formats/assimp/state.h"

// `weights` are in falling order.
static void insert_weight(uint16_t joints[4], float weights[4], uint16_t joint, float weight)
{
    for (size_t place = 4; place-- > 0 && weight > weights[place];) {
        if (place < 3) {
            joints[place + 1] = joints[place];
            weights[place + 1] = weights[place];
        }
        joints[place] = joint;
        weights[place] = weight;
    }
}

void assimp_gather_weights(const struct aiMesh *mesh, uint16_t **joints, float **weights)
{
    *joints = memory_zeroed(mesh->mNumVertices, sizeof(uint16_t[4]));
    *weights = memory_zeroed(mesh->mNumVertices, sizeof(float[4]));
    for (size_t joint = 0; joint < mesh->mNumBones; joint++) {
        const struct aiBone *bone = mesh->mBones[joint];
        for (size_t i = 0; i < bone->mNumWeights; i++) {
            size_t vertex = bone->mWeights[i].mVertexId;
            if (vertex < mesh->mNumVertices) {
                insert_weight(*joints + 4 * vertex, *weights + 4 * vertex, joint,
                              bone->mWeights[i].mWeight);
            }
        }
    }
    for (size_t first = 0; first < 4 * (size_t)mesh->mNumVertices; first += 4) {
        if ((*weights)[first] == 0) {
            insert_weight(*joints + first, *weights + first, mesh->mNumBones, 1);
        }
    }
}

static uint32_t depth_of_common_ancestor(const struct assimp_node *nodes, uint32_t a, uint32_t b)
{
    while (a != b) {
        uint32_t *deeper = nodes[a].depth > nodes[b].depth ? &a : &b;
        *deeper = nodes[*deeper].parent;
    }
    return nodes[a].depth;
}

// Where two characters have the same skeleton, assimp binds both to the first. The joint that is
// meant is the one nearest to the mesh.
static uint32_t find_joint(const struct assimp *assimp, const char *name, uint32_t mesh_node)
{
    size_t count;
    struct assimp_node **namesakes = assimp_namesakes(assimp, name, &count);
    uint32_t best = MODEL_NONE;
    uint64_t best_rank = 0;
    for (size_t i = 0; i < count; i++) {
        const struct assimp_node *node = namesakes[i];
        uint32_t index = node - assimp->nodes.items;
        bool exact = strcmp(node->given->mName.data, name) == 0;
        uint64_t nearness = depth_of_common_ancestor(assimp->nodes.items, index, mesh_node);
        uint64_t rank = (uint64_t)(node->given->mNumMeshes == 0) << 40 | nearness << 1 | exact;
        if ((exact || *node->name) && rank >= best_rank) {
            best = index;
            best_rank = rank;
        }
    }
    return best;
}

// FBX's geometric transform moves a node's own mesh and nothing else, but assimp puts the node
// below it. Returns the node above, and multiplies `geometric` by what lies between.
static uint32_t above_geometric(const struct assimp *assimp, uint32_t index,
                                struct affine *geometric)
{
    const struct assimp_node *nodes = assimp->nodes.items;
    const struct aiNode *owner = nodes[index].given;
    for (const char *step; (step = assimp_step_of(nodes[index].given->mParent, owner)) &&
                           scan_starts(scan_from(step), "Geometric");) {
        index = nodes[index].parent;
        struct affine local = assimp_affine(&nodes[index].given->mTransformation);
        *geometric = affine_multiply(&local, geometric);
    }
    return nodes[index].given == owner ? index : nodes[index].parent;
}

// What a bone's offset lacks, on its right. Up to 5.3 it starts from the mesh's node, above the
// geometric transform. In 5.4 it starts from the file's frame, but times a local transform that has
// no business there.
static struct affine find_bind_correction(const struct assimp *assimp, uint32_t mesh_node)
{
    struct affine correction = affine_identity;
    if (assimp_is_collada(assimp) || assimp_library.aiGetVersionMajor() > 5) {
        return correction;
    }
    if (assimp_library.aiGetVersionMinor() < 4) {
        above_geometric(assimp, mesh_node, &correction);
        return correction;
    }
    const struct aiNode *owner = assimp->nodes.items[mesh_node].given, *parent = NULL;
    for (const struct aiNode *node = owner; node; node = node->mParent) {
        struct affine local = assimp_affine(&node->mTransformation);
        correction = affine_multiply(&local, &correction);
        parent = parent || node == owner || assimp_step_of(node, owner) ? parent : node;
    }
    struct affine stray = parent ? assimp_affine(&parent->mTransformation) : affine_identity;
    stray = affine_inverse(&stray);
    return affine_multiply(&stray, &correction);
}

static bool is_finite(const struct affine *a)
{
    double sum = 0;
    for (int row = 0; row < 3; row++) {
        sum += vec3_length(affine_row(a, row)) + a->m[row][3];
    }
    return isfinite(sum);
}

uint32_t assimp_add_skin(struct assimp *assimp, const struct aiMesh *mesh, uint32_t node)
{
    if (mesh->mNumBones == 0) {
        return MODEL_NONE;
    }
    struct affine correction = find_bind_correction(assimp, node);
    struct model_joint *joints = memory_zeroed(mesh->mNumBones + 1, sizeof *joints);
    joints[mesh->mNumBones] = (struct model_joint){node, affine_identity};
    for (size_t i = 0; i < mesh->mNumBones; i++) {
        const struct aiBone *bone = mesh->mBones[i];
        struct affine offset = assimp_affine(&bone->mOffsetMatrix);
        joints[i].inverse_bind = affine_multiply(&offset, &correction);
        joints[i].node = find_joint(assimp, bone->mName.data, node);
        if (joints[i].node != MODEL_NONE && is_finite(&joints[i].inverse_bind)) {
            joints[i].node = above_geometric(assimp, joints[i].node, &offset);
            continue;
        }
        joints[i] = joints[mesh->mNumBones];
        if (bone->mNumWeights > 0) {
            builder_warn(
                assimp->import->builder,
                "a skin has joints that are missing or damaged, whose vertices stay still");
        }
    }
    uint32_t skin = builder_add_skin(assimp->import->builder, joints, mesh->mNumBones + 1);
    free(joints);
    return skin;
}
