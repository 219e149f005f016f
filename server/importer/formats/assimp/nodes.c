// The nodes of assimp's scene, to which bones and animations refer by name.
#include "importer/formats/assimp/state.h"

#define STEP_MARK "_$AssimpFbx$_"

// The caller frees it. assimp makes up names for what a file leaves unnamed.
static char *name_in_file(const char *name)
{
    struct bytes text = scan_from(name);
    const char *number = strstr(name, ASSIMP_NUMBER_MARK);
    text.size = scan_starts(text, "$ColladaAutoName$") ? 0
                : number                               ? (size_t)(number - name)
                                                       : text.size;
    return scan_copy(text);
}

static void add_node(struct assimp *assimp, const struct aiNode *given, uint32_t parent,
                     const struct affine *local)
{
    uint32_t index = builder_add_node(assimp->import->builder, parent, local);
    uint32_t depth = parent == MODEL_NONE ? 0 : assimp->nodes.items[parent].depth + 1;
    ARRAY_PUSH(assimp->nodes, (struct assimp_node){.given = given,
                                                   .name = name_in_file(given->mName.data),
                                                   .parent = parent,
                                                   .depth = depth});
    for (size_t i = 0; i < given->mNumChildren; i++) {
        struct affine child = assimp_affine(&given->mChildren[i]->mTransformation);
        add_node(assimp, given->mChildren[i], index, &child);
    }
}

static int compare_names(const void *left, const void *right)
{
    const struct assimp_node *a = *(struct assimp_node *const *)left,
                             *b = *(struct assimp_node *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : ORDER_OF(a, b);
}

void assimp_add_nodes(struct assimp *assimp, const struct affine *root)
{
    add_node(assimp, assimp->scene->mRootNode, MODEL_NONE, root);
    assimp->by_name = memory_zeroed(assimp->nodes.count, sizeof(struct assimp_node *));
    for (size_t i = 0; i < assimp->nodes.count; i++) {
        assimp->by_name[i] = &assimp->nodes.items[i];
    }
    memory_sort(assimp->by_name, assimp->nodes.count, sizeof(struct assimp_node *), compare_names);
}

void assimp_free_nodes(struct assimp *assimp)
{
    ARRAY_EACH (assimp->nodes, node) {
        free(node->name);
    }
    free(assimp->nodes.items);
    free(assimp->by_name);
}

struct assimp_node **assimp_namesakes(const struct assimp *assimp, const char *name, size_t *count)
{
    char *wanted = name_in_file(name);
    size_t first = 0, total = assimp->nodes.count;
    for (size_t end = total; first < end;) {
        size_t middle = (first + end) / 2;
        if (strcmp(assimp->by_name[middle]->name, wanted) < 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    *count = 0;
    while (first + *count < total && strcmp(assimp->by_name[first + *count]->name, wanted) == 0) {
        ++*count;
    }
    if (*count > 1 && !assimp_is_collada(assimp)) {
        builder_warn(assimp->import->builder,
                     "several nodes are named '%s', so the wrong one may move; rename them",
                     wanted);
    }
    free(wanted);
    return assimp->by_name + first;
}

const char *assimp_step_of(const struct aiNode *node, const struct aiNode *owner)
{
    const char *name = node ? node->mName.data : "", *mark = strstr(name, STEP_MARK);
    bool owned = mark && (size_t)(mark - name) == owner->mName.length &&
                 memcmp(name, owner->mName.data, owner->mName.length) == 0;
    return owned ? mark + strlen(STEP_MARK) : NULL;
}
