// model.upload: hash, look up, bake, copy in. The loop thread does only the bookkeeping in between.
#include <sodium.h>
#include <utlist.h>

#include "api/methods.h"
#include "asset/bundle.h"
#include "asset/mesh_arrays.h"
#include "base/words.h"
#include "proto/limits.h"

enum { CONCURRENT_IMPORTS = 3, LONGEST_FILE_NAME = 4096 };

struct upload {
    ARRAY(struct bundle_file) files; // Empty for a mesh.
    struct mesh_arrays arrays;
    struct bytes bundle, baked;
    struct asset_hash hash;
    struct asset *reserved;
};

static void finish_upload(struct request *request)
{
    struct upload *upload = request->state;
    if (upload->reserved) {
        store_unreserve(&request->session->service->store, upload->reserved);
    }
    if (upload->files.count > 0) {
        importer_release(upload->baked);
    } else {
        free((void *)upload->baked.data);
    }
    free((void *)upload->bundle.data);
    free(upload->files.items);
}

static bool read_files(struct request *request, struct upload *upload)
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

bool prepare_upload(struct request *request)
{
    struct upload *upload = request_make_state(request, sizeof *upload, finish_upload);
    const cJSON *mesh = json_get(request->params, "mesh");
    return json_exclusive(request->params, "files mesh", &request->error) &&
           (mesh ? read_mesh(request, mesh, &upload->arrays) : read_files(request, upload));
}

static bool grant(struct request *request, struct asset *asset)
{
    struct session *session = request->session;
    if (!store_grant_upload(&session->service->store, &session->scope, asset, &request->error)) {
        return false;
    }
    char hash[2 * sizeof asset->hash + 1];
    sodium_bin2hex(hash, sizeof hash, asset->hash.bytes, sizeof asset->hash);
    json_put_text(request->result, "model", hash);
    json_put_number(request->result, "parts", (double)asset->model->parts.count);
    json_put_number(request->result, "triangles", (double)asset->triangles);
    json_open_list(request->result, "warnings");
    char *lines = memory_copy_text(model_text(asset->model, asset->model->warnings)), *rest = NULL;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        json_put_text(request->result, NULL, line);
    }
    free(lines);
    json_close_list(request->result);
    return true;
}

static bool publish(struct request *request)
{
    struct upload *upload = request->state;
    struct store *store = &request->session->service->store;
    struct asset *asset = store_publish(store, upload->reserved, &upload->hash);
    upload->reserved = NULL;
    bool ok = grant(request, asset);
    store_hold(store, asset, -1);
    return ok;
}

static bool copy_in(struct request *request)
{
    const struct upload *upload = request->state;
    return arena_write(&request->session->service->world_arena, upload->reserved->offset,
                       upload->baked) ||
           error_fail(&request->error, ERROR_LIMIT_EXCEEDED, "the machine is out of memory");
}

static bool reserve(struct request *request)
{
    struct upload *upload = request->state;
    upload->reserved =
        store_reserve(&request->session->service->store, upload->baked.size, &request->error);
    return upload->reserved && request_defer(request, copy_in, publish);
}

static bool bake(struct request *request)
{
    struct upload *upload = request->state;
    if (upload->files.count > 0) {
        return importer_run(&request->session->service->importer, upload->bundle,
                            &request->abandoned, &upload->baked, &request->error);
    }
    struct model *model = mesh_arrays_bake(&upload->arrays, &request->error);
    upload->baked = (struct bytes){(uint8_t *)model, model ? model->size : 0};
    return model != NULL;
}

static void start_imports(struct service *service);

static void after_bake(struct request *request)
{
    request->after_work = NULL;
    request->session->service->running_imports--;
    start_imports(request->session->service);
}

static void start_imports(struct service *service)
{
    while (service->waiting_imports && service->running_imports < CONCURRENT_IMPORTS) {
        struct request *request = service->waiting_imports;
        service->waiting_imports = request->next_import;
        service->running_imports++;
        request->after_work = after_bake;
        request_defer(request, bake, reserve);
    }
}

static bool look_up(struct request *request)
{
    struct upload *upload = request->state;
    struct service *service = request->session->service;
    struct asset *asset = store_find(&service->store, &upload->hash);
    if (asset) {
        return grant(request, asset);
    }
    request->busy = true;
    LL_APPEND2(service->waiting_imports, request, next_import);
    start_imports(service);
    return true;
}

static bool hash_upload(struct request *request)
{
    struct upload *upload = request->state;
    if (upload->files.count == 0) {
        upload->hash = mesh_arrays_hash(&upload->arrays);
        return true;
    }
    upload->bundle.data =
        bundle_pack(upload->files.items, upload->files.count, &upload->bundle.size);
    crypto_generichash(upload->hash.bytes, sizeof upload->hash, upload->bundle.data,
                       upload->bundle.size, NULL, 0);
    return true;
}

bool handle_upload(struct request *request)
{
    return request_defer(request, hash_upload, look_up);
}
