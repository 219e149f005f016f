#include "importer/bake/places.h"

#include <string.h>

#include "importer/bake/scan.h"

enum { MOST_FOLDERS = 16 }; // Of a path's end.

static const char *const texture_folders[] = {
    "textures/",
    "texture/",
    "images/",
    "materials/",
    "materials/textures/",
    "../materials/textures/",
    "../textures/",
    "../texture/",
    "../images/",
    "../materials/",
    "../maps/",
    "../tex/",
    "../sourceimages/",
    "../../materials/textures/",
    "../../textures/",
    "../../materials/",
};

char *places_tidy(struct bytes reference)
{
    struct bytes path = scan_trim(reference);
    if (path.size > 1 && path.data[0] == '"' && path.data[path.size - 1] == '"') {
        path = (struct bytes){path.data + 1, path.size - 2};
    }
    path = scan_starts(path, "file://") ? scan_skip(path, strlen("file://")) : path;
    char *text = memcpy(memory_zeroed(path.size + 1, 1), path.data, path.size), *end = text;
    for (const char *at = text; *at;) {
        size_t size = strcspn(at, "/\\");
        bool more = at[size] != '\0';
        if (size > 1 || (size == 1 && *at != '.')) {
            memmove(end, at, size);
            end += size;
            if (more) {
                *end++ = '/';
            }
        }
        at += size + more;
    }
    *end = '\0';
    return text;
}

const char *places_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void add(struct places *places, struct bytes start, const char *middle, const char *end)
{
    char *place = memory_zeroed(start.size + strlen(middle) + strlen(end) + 1, 1);
    stpcpy(stpcpy(mempcpy(place, start.data, start.size), middle), end);
    ARRAY_PUSH(*places, place);
}

void places_add(struct places *places, const char *reference, const char *model_name)
{
    const struct bytes none = scan_from("");
    if (strncmp(reference, "model:/", 7) == 0 || strncmp(reference, "package:/", 9) == 0) {
        // It starts with this package, or one beside it.
        const char *path = strchr(reference, '/') + 1;
        add(places, none, "../", path);
        add(places, none, "../../", path);
        add(places, none, "../../../", path);
    }
    add(places, none, "", reference);
    // A path from another machine often ends in folders that were copied with the model.
    size_t folders = 0;
    for (const char *at = reference; *at; at++) {
        folders += *at == '/';
    }
    for (const char *at = reference; *at; at++) {
        if (*at == '/' && --folders <= MOST_FOLDERS) {
            add(places, none, "", at + 1);
        }
    }
    const char *base = places_base_name(reference), *stem = places_base_name(model_name);
    const char *dot = strrchr(stem, '.');
    add(places, (struct bytes){(const uint8_t *)stem, dot ? dot - stem : 0}, ".fbm/", base);
    for (size_t i = 0; i < COUNT_OF(texture_folders); i++) {
        add(places, none, texture_folders[i], base);
    }
}

void places_finish(struct places *places)
{
    ARRAY_EACH (*places, place) {
        free(*place);
    }
    free(places->items);
}
