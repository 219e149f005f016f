#include "importer/bake/references.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <uthash.h>

#include "importer/bake/files.h"
#include "importer/bake/places.h"
#include "importer/bake/scan.h"
#include "proto/limits.h"

struct listed_reference {
    UT_hash_handle hh;
    char name[];
};

// False if it has been listed, or can be no file's name.
static bool open_entry(struct references *references, enum reference_role role, const char *path)
{
    static const char *const roles[] = {[REFERENCE_LIBRARY] = "library",
                                        [REFERENCE_BUFFER] = "buffer",
                                        [REFERENCE_IMAGE] = "image",
                                        [REFERENCE_MESH] = "mesh",
                                        [REFERENCE_HINT] = "hint"};
    size_t size = strlen(path);
    struct listed_reference *listed;
    HASH_FIND(hh, references->listed, path, size, listed);
    if (listed || size > LIMIT_FILE_NAME_BYTES || scan_trim(scan_from(path)).size == 0 ||
        references->json.text.count > LIMIT_REFERENCES_BYTES) {
        return false;
    }
    listed = memory_zeroed(1, sizeof *listed + size);
    HASH_ADD_KEYPTR(hh, references->listed, memcpy(listed->name, path, size), size, listed);

    char *name = scan_copy(scan_from(path));
    json_open_object(&references->json, NULL);
    json_put_number(&references->json, "referrer", (double)references->referrer);
    json_put_text(&references->json, "role", roles[role]);
    json_put_text(&references->json, "name", name);
    free(name);
    return true;
}

// Percent-encoded, since a name in a legacy code page is bytes that JSON cannot hold.
static void close_entry(struct references *references, struct places *places)
{
    json_open_list(&references->json, "places");
    ARRAY_EACH (*places, place) {
        char *encoded = memory_zeroed(3 * strlen(*place) + 1, 1), *end = encoded;
        for (const uint8_t *at = (const uint8_t *)*place; *at; at++) {
            if (isprint(*at) && *at != '%') {
                *end++ = (char)*at;
            } else {
                end += sprintf(end, "%%%02X", *at);
            }
        }
        json_put_text(&references->json, NULL, encoded);
        free(encoded);
    }
    json_close_list(&references->json);
    json_close_object(&references->json);
    places_finish(places);
}

static void add_spellings(struct references *references, enum reference_role role,
                          struct bytes usual, struct bytes other)
{
    char *first = places_tidy(usual), *second = places_tidy(other);
    if (strchr(places_base_name(first), '.') && open_entry(references, role, first)) {
        struct places places = {0};
        places_add(&places, first, references->referrer_name);
        if (strcmp(first, second) != 0) {
            places_add(&places, second, references->referrer_name);
        }
        close_entry(references, &places);
    }
    free(first);
    free(second);
}

void references_add(struct references *references, enum reference_role role, struct bytes path)
{
    add_spellings(references, role, path, path);
}

void references_add_uri(struct references *references, enum reference_role role, const char *uri)
{
    if (strncmp(uri, "data:", 5) != 0) {
        char *decoded = files_decode_uri(uri);
        // Not every exporter encodes its percent signs.
        add_spellings(references, role, scan_from(decoded), scan_from(uri));
        free(decoded);
    }
}

// Returns the path within "package://NAME/", whose name it ends in place, or else the whole path.
static const char *split_package(char *resource, const char **package)
{
    if (strncmp(resource, "package://", 10) == 0 || strncmp(resource, "model://", 8) == 0) {
        char *name = strchr(resource, '/'), *end;
        name += strspn(name, "/");
        if ((end = strchr(name, '/'))) {
            *end = '\0';
            *package = name;
            return end + 1;
        }
    }
    return strncmp(resource, "file://", 7) == 0 ? resource + 7 : resource;
}

void references_add_resource(struct references *references, enum reference_role role,
                             const char *filename, unsigned long line)
{
    if (!filename || !open_entry(references, role, filename)) {
        return;
    }
    char *resource = scan_copy(scan_trim(scan_from(filename)));
    for (char *at = resource; (at = strchr(at, '\\'));) {
        *at = '/';
    }
    const char *package = NULL, *path = split_package(resource, &package);
    json_put_number(&references->json, "line", (double)line);
    json_put_text(&references->json, "package", package);
    struct places places = {0};
    ARRAY_PUSH(places, memory_copy_text(path));
    if (strchr(path, '%')) {
        ARRAY_PUSH(places, files_decode_uri(path));
    }
    close_entry(references, &places);
    free(resource);
}

void references_end_file(struct references *references)
{
    struct listed_reference *listed = references->listed;
    HASH_CLEAR(hh, references->listed);
    for (struct listed_reference *next; listed; listed = next) {
        next = listed->hh.next;
        free(listed);
    }
    references->referrer++;
}
