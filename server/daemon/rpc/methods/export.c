// world.export. The world is copied at the request's turn, and written on another thread.
#include <sodium.h>

#include "core/base/words.h"
#include "core/json/parse.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/upload.h"
#include "daemon/schema/describe.h"
#include "daemon/schema/export.h"
#include "daemon/schema/read.h"
#include "daemon/world/outdoors/refresh.h"
#include "daemon/world/outdoors/terrain.h"

// What a request to load it adds to the scene.
enum { ENVELOPE_BYTES = 64 << 10 };

struct exporting {
    struct world_copy copy;
    struct exporter exporter;
};

static void finish_exporting(struct request *request)
{
    struct exporting *exporting = request->state;
    world_copy_finish(&exporting->copy);
    free(exporting->exporter.assets.items);
}

static void note_asset(struct exporter *exporter, const struct asset *asset)
{
    if (asset && !asset->built_in) {
        ARRAY_PUSH(exporter->assets, (struct exported_asset){.asset = asset});
    }
}

static int compare_addresses(const void *left, const void *right)
{
    const struct exported_asset *a = left, *b = right;
    return ORDER_OF((uintptr_t)a->asset, (uintptr_t)b->asset);
}

static int compare_names(const void *left, const void *right)
{
    const struct exported_asset *a = left, *b = right;
    return strcmp(a->name, b->name);
}

static struct bytes block_of(const struct asset *asset)
{
    return (struct bytes){(const uint8_t *)asset->model, asset->model->size};
}

static void name_assets(struct exporter *exporter)
{
    for (size_t i = 0; i < COUNT_OF(exporter->copy->revision->images); i++) {
        note_asset(exporter, exporter->copy->revision->images[i]);
    }
    ARRAY_EACH (exporter->copy->objects, each) {
        const struct object *object = &each->object;
        note_asset(exporter, object->body.model.asset);
        note_asset(exporter, object->look.texture.asset);
        note_asset(exporter, object->groom);
        note_asset(exporter, object->stand_in ? object->stand_in->body.model.asset : NULL);
        for (int i = 0; object->terrain && i < object->terrain->layer_count; i++) {
            note_asset(exporter, object->terrain->layers[i].texture.asset);
        }
    }
    ARRAY_SORT(exporter->assets, compare_addresses);
    size_t kept = 0;
    ARRAY_EACH (exporter->assets, each) {
        if (kept == 0 || each->asset != exporter->assets.items[kept - 1].asset) {
            struct asset_hash hash = upload_hash_baked(block_of(each->asset));
            sodium_bin2hex(each->name, sizeof each->name, hash.bytes, sizeof hash);
            exporter->assets.items[kept++] = *each;
        }
    }
    exporter->assets.count = kept;
}

// It leaves them out of order for export_asset.
static bool attach_assets(struct exporter *exporter, struct error *err)
{
    const char *previous = "";
    ARRAY_SORT(exporter->assets, compare_names);
    json_open_object(exporter->json, "assets");
    ARRAY_EACH (exporter->assets, each) {
        struct bytes block = block_of(each->asset);
        if (block.size > LIMIT_FRAME_BYTES - ENVELOPE_BYTES) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED,
                              "a model or image takes %zu MB baked; a saved one may take 4 GiB",
                              block.size >> 20);
        }
        if (strcmp(each->name, previous) != 0) { // Two files may bake to the same.
            json_open_object(exporter->json, each->name);
            attachment_put(exporter->json, exporter->attachments, block.data, block.size);
            json_close_object(exporter->json);
        }
        previous = each->name;
    }
    json_close_object(exporter->json);
    return true;
}

// An image in a setting gets the name of its baked form.
static void put_given(struct exporter *exporter, int which)
{
    const char *text = exporter->copy->given[which];
    struct error none;
    cJSON *tree =
        text ? json_parse((struct bytes){(const uint8_t *)text, strlen(text)}, &none) : NULL;
    cJSON *holder = which == GIVEN_LIGHTS && tree ? tree->child : tree;
    const char *key = which == GIVEN_CLASSIC ? "sky" : "image";
    for (; holder; holder = holder->next) {
        if (cJSON_IsObject(holder) && json_get(holder, key)) {
            const struct asset *image = exporter->copy->revision->images[which];
            cJSON_SetValuestring(cJSON_GetObjectItemCaseSensitive(holder, key),
                                 export_asset_name(exporter, image));
        }
    }
    if (tree) {
        describe_tree(exporter->json, words_at(GIVEN_SETTING_NAMES, which).text, tree);
    }
    cJSON_Delete(tree);
}

static void put_settings(struct exporter *exporter)
{
    const struct world_copy *copy = exporter->copy;
    struct json_writer *json = exporter->json;
    for (int which = 0; which < GIVEN_SETTINGS; which++) {
        put_given(exporter, which);
    }
    json_put_number(json, "time", copy->revision->time);
    keys_write_object(&portal_settings_keys, "surfaces", &copy->portal_settings,
                      &(struct key_output){.json = json});
    json_open_list(json, "labels");
    ARRAY_EACH (copy->labels, label) {
        json_put_text(json, NULL, *label);
    }
    json_close_list(json);
    describe_cameras(json, copy->cameras);
}

static void put_scene(struct exporter *exporter)
{
    const struct world_copy *copy = exporter->copy;
    struct json_writer *json = exporter->json;
    json_open_object(json, "scene");
    json_put_number(json, "format", SCENE_FORMAT);
    put_settings(exporter);
    json_open_list(json, "objects");
    ARRAY_EACH (copy->objects, each) {
        export_object(exporter, each);
    }
    json_close_list(json);
    json_open_object(json, "saved");
    keys_write(&saved_world_keys, &copy->saved, &(struct key_output){.json = json});
    json_open_list(json, "objects");
    ARRAY_EACH (copy->objects, each) {
        export_object_state(exporter, &each->object);
    }
    json_close_list(json);
    json_close_object(json);
    json_close_object(json);
}

// What no request could load again is not handed out as saved.
static bool check_loadable(const struct json_writer *json, size_t arrays, struct error *err)
{
    size_t values = ENVELOPE_BYTES, text = json->text.count + ENVELOPE_BYTES;
    ARRAY_EACH (json->text, letter) {
        values += *letter == ',' || *letter == '[' || *letter == '{';
    }
    return (values <= LIMIT_JSON_VALUES && text <= LIMIT_HEADER_BYTES &&
            text + arrays <= LIMIT_FRAME_BYTES) ||
           error_fail(err, ERROR_LIMIT_EXCEEDED,
                      "the world is too large to save: its scene may take 4 GiB with terrains, of "
                      "which 128 MiB and %d values may be JSON",
                      LIMIT_JSON_VALUES);
}

static bool write_export(struct request *request)
{
    struct exporter *exporter = &((struct exporting *)request->state)->exporter;
    size_t arrays = 0;
    ARRAY_EACH (exporter->copy->objects, each) {
        arrays += export_room(exporter->copy, &each->object);
    }
    if (!check_loadable(exporter->json, arrays, &request->error)) {
        return false;
    }
    exporter->room = message_own(request->reply, arrays);
    name_assets(exporter);
    put_scene(exporter);
    return check_loadable(exporter->json, arrays, &request->error) &&
           attach_assets(exporter, &request->error);
}

static bool defer_export(struct request *request)
{
    return request_defer(request, write_export, NULL);
}

static void release_revision(void *revision)
{
    revision_release(revision);
}

bool handle_world_export(struct request *request)
{
    struct world *world = request->world;
    if (!refresh_owed(world, &request->error) || !revision_affordable(world, &request->error)) {
        return false;
    }
    struct exporting *exporting = request_make_state(request, sizeof *exporting, finish_exporting);
    exporting->copy = world_copy_take(world);
    exporting->exporter = (struct exporter){.copy = &exporting->copy,
                                            .json = request->result,
                                            .attachments = &request->reply->attachments};
    // Models are sent from where they lie.
    message_hold(request->reply, revision_hold(world), release_revision);
    json_put_number(request->result, "revision", (double)world->revision);
    return request_await_generations(request, defer_export);
}
