// model.upload: files, a mesh as arrays, or a model that a server has baked.
#include <sodium.h>

#include "common/model/bundle.h"
#include "common/model/load.h"
#include "core/base/words.h"
#include "daemon/assets/mesh_arrays.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/upload.h"
#include "proto/limits.h"

enum { LONGEST_FILE_NAME = 4096 };

struct model_upload {
    struct upload steps;
    ARRAY(struct bundle_file) files; // Empty for a mesh, or a baked model.
    struct mesh_arrays arrays;
    struct bytes bundle, block;
};

static void finish_upload(struct request *request)
{
    struct model_upload *upload = request->state;
    upload_finish(request);
    if (upload->files.count > 0) {
        importer_release(upload->steps.baked);
    } else {
        free((void *)upload->steps.baked.data);
    }
    free((void *)upload->bundle.data);
    free(upload->files.items);
}

static bool read_files(struct request *request, struct model_upload *upload)
{
    struct error *err = &request->error;
    const cJSON *files = NULL, *item;
    if (!json_list(request->params, "files", LIMIT_ATTACHMENTS, &files, err)) {
        return false;
    }
    size_t total = 0;
    cJSON_ArrayForEach (item, files) {
        struct bundle_file file = {.name = cJSON_GetStringValue(json_get(item, "name"))};
        if (!json_keys(item, "name attachment", err) ||
            !request_attachment(request, item, &file.data)) {
            return false;
        }
        if (!file.name || !*file.name || strlen(file.name) > LONGEST_FILE_NAME) {
            return json_invalid(err, "a file's 'name' is text of 1 to %d bytes", LONGEST_FILE_NAME);
        }
        total += file.data.size; // One attachment may stand under several names.
        ARRAY_PUSH(upload->files, file);
    }
    if (total > LIMIT_FRAME_BYTES) {
        return error_fail(err, ERROR_LIMIT_EXCEEDED, "the files hold more than %d bytes together",
                          LIMIT_FRAME_BYTES);
    }
    return upload->files.count > 0 || json_invalid(err, "give 'files' or 'mesh'");
}

static bool read_import_options(struct request *request, struct model_upload *upload)
{
    struct error *err = &request->error;
    bool textures = true;
    int up_axis = -1;
    if (!json_bool(request->params, "textures", &textures, err) ||
        !json_choice(request->params, "mesh_up_axis", "y z", &up_axis, err)) {
        return false;
    }
    const char *names[] = {textures ? NULL : BUNDLE_NO_TEXTURES,
                           up_axis == 0 ? BUNDLE_MESHES_Y_UP : NULL,
                           up_axis == 1 ? BUNDLE_MESHES_Z_UP : NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i] && upload->files.count == 0) {
            return json_invalid(err, "'textures' and 'mesh_up_axis' need 'files'");
        }
        if (names[i]) {
            ARRAY_PUSH(upload->files, (struct bundle_file){names[i], {(const uint8_t *)"", 0}});
        }
    }
    return true;
}

static bool read_array(struct request *request, const cJSON *json, int width, bool whole,
                       struct mesh_array *array)
{
    struct error *err = &request->error;
    int element = 0;
    double shape[2] = {0};
    if (!json_keys(json, "attachment dtype shape", err) ||
        !json_require(json, "dtype shape", err) ||
        !request_attachment(request, json, &array->bytes) ||
        !json_choice(json, "dtype", ELEMENT_NAMES, &element, err) ||
        !json_numbers(json, "shape", 2, 0, JSON_MAX_WHOLE, shape, err)) {
        return false;
    }
    if (whole != (element >= ELEMENT_UINT32)) {
        return json_invalid(err, "it must hold %s numbers, not %s",
                            whole ? "whole" : "floating-point",
                            words_at(ELEMENT_NAMES, element).text);
    }
    if (shape[0] < 1 || shape[0] != floor(shape[0]) || shape[1] != width) {
        return json_invalid(err, "its shape must be (N, %d) with N at least 1, not (%.12g, %.12g)",
                            width, shape[0], shape[1]);
    }
    array->element = element;
    array->rows = (size_t)shape[0];
    size_t size = array->rows * (size_t)width * element_size(element);
    return size == array->bytes.size ||
           json_invalid(err, "its shape calls for %zu bytes, but the attachment has %zu", size,
                        array->bytes.size);
}

static bool read_mesh(struct request *request, const cJSON *mesh, struct mesh_arrays *arrays)
{
    static const char keys[] = "vertices faces normals uv";
    struct error *err = &request->error;
    if (!json_keys(mesh, keys, err) || !json_require(mesh, "vertices faces", err)) {
        return false;
    }
    struct mesh_array *all[] = {&arrays->vertices, &arrays->faces, &arrays->normals, &arrays->uv};
    for (int i = 0; i < (int)COUNT_OF(all); i++) {
        struct word key = words_at(keys, i);
        const cJSON *json = json_get(mesh, key.text);
        bool faces = all[i] == &arrays->faces;
        if (json && !read_array(request, json, all[i] == &arrays->uv ? 2 : 3, faces, all[i])) {
            error_prefix(err, "'%s'", key.text);
            return false;
        }
        if (json && !faces && all[i]->rows != arrays->vertices.rows) {
            return json_invalid(err, "'%s' has %zu rows, but 'vertices' has %zu", key.text,
                                all[i]->rows, arrays->vertices.rows);
        }
    }
    return arrays->faces.rows <= LIMIT_MODEL_TRIANGLES ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "a model has at most %d triangles",
                      LIMIT_MODEL_TRIANGLES);
}

static bool read_block(struct request *request, const cJSON *json, struct bytes *block)
{
    return json_keys(json, "attachment", &request->error) &&
           request_attachment(request, json, block) &&
           (block->size > 0 ||
            error_fail(&request->error, ERROR_BAD_MODEL, "not a whole baked model"));
}

bool prepare_upload(struct request *request)
{
    struct model_upload *upload = request_make_state(request, sizeof *upload, finish_upload);
    const cJSON *mesh = json_get(request->params, "mesh");
    const cJSON *baked = json_get(request->params, "baked");
    return json_exclusive(request->params, "files mesh baked", &request->error) &&
           (baked  ? read_block(request, baked, &upload->block)
            : mesh ? read_mesh(request, mesh, &upload->arrays)
                   : read_files(request, upload)) &&
           read_import_options(request, upload);
}

static bool load_block(struct request *request)
{
    struct model_upload *upload = request->state;
    struct model *model = model_load(upload->block, &request->error);
    upload->steps.baked = (struct bytes){(uint8_t *)model, model ? model->size : 0};
    return model != NULL;
}

static bool hash_block(struct request *request)
{
    struct model_upload *upload = request->state;
    upload->steps.hash = upload_hash_baked(upload->block);
    return true;
}

static bool bake(struct request *request)
{
    struct model_upload *upload = request->state;
    if (upload->files.count > 0) {
        char hash[2 * sizeof upload->steps.hash + 1];
        sodium_bin2hex(hash, sizeof hash, upload->steps.hash.bytes, sizeof upload->steps.hash);
        return importer_run(&request->session->service->importer, upload->bundle, hash,
                            &request->abandoned, &upload->steps.baked, &request->error);
    }
    struct model *model = mesh_arrays_bake(&upload->arrays, &request->error);
    upload->steps.baked = (struct bytes){(uint8_t *)model, model ? model->size : 0};
    return model != NULL;
}

static bool hash_upload(struct request *request)
{
    struct model_upload *upload = request->state;
    if (upload->files.count == 0) {
        upload->steps.hash = mesh_arrays_hash(&upload->arrays);
        return true;
    }
    upload->bundle.data =
        bundle_pack(upload->files.items, upload->files.count, &upload->bundle.size);
    crypto_generichash(upload->steps.hash.bytes, sizeof upload->steps.hash, upload->bundle.data,
                       upload->bundle.size, NULL, 0);
    return true;
}

bool handle_upload(struct request *request)
{
    return ((struct model_upload *)request->state)->block.size > 0
               ? upload_begin(request, hash_block, load_block)
               : upload_begin(request, hash_upload, bake);
}
