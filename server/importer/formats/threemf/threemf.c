// Finds the root document of a 3MF archive, and places the objects of its build.
#include "importer/formats/threemf/threemf.h"

#include <strings.h>

#include "importer/bake/origin.h"
#include "importer/formats/threemf/mesh.h"
#include "proto/limits.h"

#define RELATIONSHIPS "/_rels/.rels"

struct threemf {
    struct import *import;
    struct package *package;
    ARRAY(struct document *) documents;
    size_t placed;
};

// What a placement inherits from the objects that contain it.
struct assembly {
    struct document *document;
    uint32_t node, depth;
    const char *name;
};

static struct document *document_at(struct threemf *threemf, const char *path)
{
    ARRAY_EACH (threemf->documents, known) {
        if (strcasecmp((*known)->path, path) == 0) {
            return *known;
        }
    }
    struct document *document = document_read(threemf->import, threemf->package, path);
    if (document) {
        ARRAY_PUSH(threemf->documents, document);
    }
    return document;
}

static bool add_parts(struct threemf *threemf, struct resource *object, const struct assembly *own)
{
    struct builder *builder = threemf->import->builder;
    if (!object->baked &&
        !threemf_add_meshes(threemf->import, threemf->package, own->document, object)) {
        return false;
    }
    object->baked = true;
    threemf->placed += MAX(object->meshes.count, 1);
    if (threemf->placed > LIMIT_MODEL_PARTS) {
        return import_fail(threemf->import, "a model may have %d parts", LIMIT_MODEL_PARTS);
    }
    struct affine offset = origin_placement(object->origin);
    uint32_t node =
        vec3_length(object->origin) > 0 ? builder_add_node(builder, own->node, &offset) : own->node;
    ARRAY_EACH (object->meshes, mesh) {
        builder_add_part(builder, own->name, *mesh, node, MODEL_NONE);
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
static bool place(struct threemf *threemf, const struct placement *placement, struct assembly own)
{
    struct import *import = threemf->import;
    if (++own.depth > LIMIT_3MF_DEPTH) {
        return import_fail(import,
                           "object %u contains itself, or lies more than %d components deep",
                           placement->object, LIMIT_3MF_DEPTH);
    }
    if (placement->path && !(own.document = document_at(threemf, placement->path))) {
        return false;
    }
    struct resource *object = document_find(own.document, placement->object);
    if (!object || object->kind != RESOURCE_OBJECT) {
        return import_fail(import, "'%.100s' has no object %u", own.document->path,
                           placement->object);
    }
    if (!object->printed) {
        builder_warn(import->builder,
                     "objects of the type 'other', which are not printed, are left out");
        threemf->placed++;
        return true;
    }
    own.node = builder_add_node(import->builder, own.node, &placement->transform);
    own.name = *object->name ? object->name : own.name;
    bool ok = add_parts(threemf, object, &own);
    for (size_t i = 0; ok && i < object->components.count; i++) {
        ok = place(threemf, &object->components.items[i], own);
    }
    return ok;
}

static bool note_root(void *path, const struct package_element *element)
{
    const char *type = package_attribute(element, "Type"), *last = type ? strrchr(type, '/') : NULL;
    if (last && strcmp(last, "/3dmodel") == 0 && !*(char **)path) {
        *(char **)path = memory_copy_text(package_attribute(element, "Target"));
    }
    return true;
}

static bool place_build(struct threemf *threemf)
{
    char *path = NULL;
    struct import *import = threemf->import;
    bool ok = !package_has(threemf->package, RELATIONSHIPS) ||
              package_parse(threemf->package, RELATIONSHIPS, note_root, &path, import->err);
    struct document *root = ok ? document_at(threemf, path ? path : "/3D/3dmodel.model") : NULL;
    free(path);
    if (!root) {
        return false;
    }
    if (root->build.count == 0) {
        return import_fail(import,
                           "its <build> has no objects; a slicer's file of G-code has none");
    }
    builder_set_frame(import->builder, root->unit, MODEL_AXIS_Z);
    for (size_t i = 0; ok && i < root->build.count; i++) {
        ok = place(threemf, &root->build.items[i],
                   (struct assembly){.document = root, .node = MODEL_NONE, .name = ""});
    }
    return ok;
}

bool threemf_read(struct import *import)
{
    struct threemf threemf = {import, package_open(import->files.model.data, import->err), {0}, 0};
    if (!threemf.package) {
        return false;
    }
    bool ok = place_build(&threemf);
    ARRAY_EACH (threemf.documents, document) {
        document_destroy(*document);
    }
    free(threemf.documents.items);
    package_close(threemf.package);
    return ok;
}
