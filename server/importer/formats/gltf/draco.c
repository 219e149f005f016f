// Primitives under KHR_draco_mesh_compression.
#include "importer/formats/gltf/state.h"
#include "importer/process/module.h"
#include "proto/limits.h"

// With an empty mesh, it undoes that.
static void lend_to_accessors(struct gltf *gltf, const cJSON *primitive, const cJSON *extension,
                              const struct draco_mesh *mesh)
{
    const cJSON *ids = gltf_member(extension, "attributes"), *id;
    cJSON_ArrayForEach (id, ids) {
        struct gltf_item *accessor =
            gltf_follow(gltf, GLTF_ACCESSORS, gltf_member(primitive, "attributes"),
                        id->string ? id->string : "");
        if (!accessor) {
            continue;
        }
        accessor->draco = NULL;
        for (size_t i = 0; i < mesh->attribute_count; i++) {
            if (mesh->attributes[i].id == cJSON_GetNumberValue(id)) {
                accessor->draco = &mesh->attributes[i];
            }
        }
        if (mesh->triangles && !accessor->draco) {
            gltf_fail(gltf, "its Draco data has no %.40s", id->string);
        }
    }
}

void gltf_draco_init(struct gltf *gltf, const cJSON *primitive, struct draco_mesh *mesh)
{
    *mesh = (struct draco_mesh){0};
    const cJSON *extension = gltf_extension(primitive, "KHR_draco_mesh_compression");
    if (!extension) {
        return;
    }
    const struct gltf_item *indices = gltf_follow(gltf, GLTF_ACCESSORS, primitive, "indices");
    if (indices && gltf_count(gltf, indices->json, "count", 0) / 3 > LIMIT_MODEL_TRIANGLES) {
        gltf_fail(gltf, "a model may have %d triangles", LIMIT_MODEL_TRIANGLES);
    }
    struct bytes data =
        gltf_view_data(gltf, gltf_follow(gltf, GLTF_VIEWS, extension, "bufferView"));
    if (gltf->failed) {
        return;
    }
    __typeof__(draco_decode) *decode;
    struct error err;
    if (module_load(MODULE_DRACO, &decode, &err) && decode(data, mesh, &err)) {
        lend_to_accessors(gltf, primitive, extension, mesh);
    } else {
        gltf_fail(gltf, "its Draco data %s", err.message);
    }
}

void gltf_draco_finish(struct gltf *gltf, const cJSON *primitive, struct draco_mesh *mesh)
{
    lend_to_accessors(gltf, primitive, gltf_extension(primitive, "KHR_draco_mesh_compression"),
                      &(struct draco_mesh){0});
    for (size_t i = 0; i < mesh->attribute_count; i++) {
        free(mesh->attributes[i].items);
    }
    free(mesh->attributes);
    free(mesh->triangles);
}
