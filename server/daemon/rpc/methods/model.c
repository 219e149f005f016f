// model.upload: files, a mesh as arrays, or a model that a server has baked.
// model.references: the side files that files name.
#include <sodium.h>

#include "common/model/bundle.h"
#include "common/model/load.h"
#include "core/base/words.h"
#include "daemon/assets/mesh_arrays.h"
#include "daemon/rpc/kept_files.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/upload.h"
#include "proto/limits.h"

typedef ARRAY(struct bundle_file) file_list;

struct model_upload {
    struct upload steps;
    file_list files; // Empty for a mesh, or a baked model.
    struct kept_files *kept;
    struct mesh_arrays arrays;
    struct bytes block;
};

static struct bundle bundle_of(const file_list *list)
{
    return (struct bundle){.files = list->items, .count = list->count};
}

static void finish_upload(struct request *request)
{
    struct model_upload *upload = request->state;
    upload_finish(request);
    if (upload->files.count > 0) {
        importer_release(upload->steps.baked);
    } else {
        free((void *)upload->steps.baked.data);
    }
    free(upload->files.items);
    kept_files_release(request->session, &upload->kept);
}

// Those that the session has kept stay empty until the request has its turn.
static bool read_files(struct request *request, const char *keys, file_list *list)
{
    struct error *err = &request->error;
    const cJSON *files = NULL, *item;
    if (!json_list(request->params, "files", LIMIT_ATTACHMENTS, &files, err)) {
        return false;
    }
    cJSON_ArrayForEach (item, files) {
        struct bundle_file file = {.name = cJSON_GetStringValue(json_get(item, "name"))};
        if (!json_keys(item, keys, err) ||
            !(json_get(item, "kept") || request_attachment(request, item, &file.data))) {
            return false;
        }
        if (!file.name || !*file.name || strlen(file.name) > LIMIT_FILE_NAME_BYTES) {
            return json_invalid(err, "a file's 'name' is text of 1 to %d bytes",
                                LIMIT_FILE_NAME_BYTES);
        }
        ARRAY_PUSH(*list, file);
    }
    return true;
}

// One attachment may stand under several names.
static bool check_total(const file_list *list, struct error *err)
{
    size_t total = 0;
    ARRAY_EACH (*list, file) {
        total += file->data.size;
    }
    return total <= LIMIT_FRAME_BYTES ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "the files hold more than %ld bytes together",
                      LIMIT_FRAME_BYTES);
}

static bool take_kept_files(struct request *request, struct model_upload *upload)
{
    struct bundle_file *file = upload->files.items;
    const cJSON *files = json_get(request->params, "files"), *item;
    cJSON_ArrayForEach (item, files) {
        if (json_get(item, "kept") && !kept_files_take(request, item, &upload->kept, &file->data)) {
            return false;
        }
        file++;
    }
    return check_total(&upload->files, &request->error);
}

static bool read_import_options(struct request *request, struct model_upload *upload)
{
    struct error *err = &request->error;
    bool textures = true;
    int up_axis = -1;
    const char *variant = NULL;
    if (!json_bool(request->params, "textures", &textures, err) ||
        (json_get(request->params, "variant") &&
         !json_name(request->params, "variant", &variant, err)) ||
        !json_choice(request->params, "mesh_up_axis", "y z", &up_axis, err)) {
        return false;
    }
    const char *names[] = {
        textures ? NULL : BUNDLE_NO_TEXTURES, up_axis == 0 ? BUNDLE_MESHES_Y_UP : NULL,
        up_axis == 1 ? BUNDLE_MESHES_Z_UP : NULL, variant ? BUNDLE_VARIANT : NULL};
    const char *contents[COUNT_OF(names)] = {"", "", "", variant};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i] && upload->files.count == 0) {
            return json_invalid(err, "'textures', 'mesh_up_axis' and 'variant' need 'files'");
        }
        if (names[i]) {
            ARRAY_PUSH(upload->files,
                       (struct bundle_file){names[i],
                                            {(const uint8_t *)contents[i], strlen(contents[i])}});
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
    if (!json_keys(mesh, "vertices faces normals uv deformable", err) ||
        !json_bool(mesh, "deformable", &arrays->deformable, err) ||
        !json_require(mesh, arrays->deformable ? "vertices faces normals" : "vertices faces",
                      err)) {
        return false;
    }
    struct mesh_array *all[] = {&arrays->vertices, &arrays->faces, &arrays->normals, &arrays->uv};
    for (int i = 0; i < (int)COUNT_OF(all); i++) {
        struct word key = words_at(keys, i);
        const cJSON *json = json_get(mesh, key.text);
        bool faces = all[i] == &arrays->faces;
        if (json && !read_array(request, json, all[i] == &arrays->uv ? 2 : 3, faces, all[i])) {
            return error_fail_in(err, "'%s'", key.text);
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
                   : read_files(request, "name attachment kept", &upload->files) &&
                         (upload->files.count > 0 ||
                          json_invalid(&request->error, "give 'files' or 'mesh'"))) &&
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
        return importer_run(&request->session->service->importer, bundle_of(&upload->files), hash,
                            &request->abandoned, &upload->steps.baked, &request->error);
    }
    struct model *model = mesh_arrays_bake(&upload->arrays, &request->error);
    upload->steps.baked = (struct bytes){(uint8_t *)model, model ? model->size : 0};
    return model != NULL;
}

static bool hash_piece(void *state, struct bytes piece)
{
    return crypto_generichash_update(state, piece.data, piece.size) == 0;
}

static bool hash_upload(struct request *request)
{
    struct model_upload *upload = request->state;
    if (upload->files.count == 0) {
        upload->steps.hash = mesh_arrays_hash(&upload->arrays);
        upload->steps.deformable = upload->arrays.deformable;
        return true;
    }
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof upload->steps.hash);
    bundle_write(bundle_of(&upload->files), hash_piece, &state);
    crypto_generichash_final(&state, upload->steps.hash.bytes, sizeof upload->steps.hash);
    return true;
}

bool handle_upload(struct request *request)
{
    struct model_upload *upload = request->state;
    return upload->block.size > 0
               ? upload_begin(request, hash_block, load_block)
               : take_kept_files(request, upload) && upload_begin(request, hash_upload, bake);
}

struct listing {
    file_list files;
    bool keep;
    uint64_t kept;
};

static void finish_listing(struct request *request)
{
    struct listing *listing = request->state;
    if (listing->kept && request->session->connection) {
        kept_files_add(request, listing->kept);
    }
    free(listing->files.items);
}

bool prepare_references(struct request *request)
{
    struct listing *listing = request_make_state(request, sizeof *listing, finish_listing);
    return json_bool(request->params, "keep", &listing->keep, &request->error) &&
           read_files(request, "name attachment", &listing->files) &&
           (listing->files.count > 0 || json_invalid(&request->error, "'files' is empty")) &&
           check_total(&listing->files, &request->error);
}

// The importer's answer is passed on unread, since a model may have taken the importer over.
static bool list_references(struct request *request)
{
    const struct listing *listing = request->state;
    struct bytes json = {0};
    bool ok = importer_list(&request->session->service->importer, bundle_of(&listing->files),
                            &request->abandoned, &json, &request->error);
    if (ok) {
        json_open_object(request->result, "references");
        message_attach(request->reply,
                       memcpy(message_own(request->reply, json.size), json.data, json.size),
                       json.size);
        json_close_object(request->result);
    }
    importer_release(json);
    return ok;
}

static bool offer_to_keep(struct request *request)
{
    struct listing *listing = request->state;
    listing->kept = listing->keep ? kept_files_number(request) : 0;
    if (listing->kept) {
        json_put_number(request->result, "kept", (double)listing->kept);
    }
    return true;
}

bool handle_references(struct request *request)
{
    return request_defer(request, list_references, offer_to_keep);
}
