#include "importer/formats/mtl.h"

#include <string.h>
#include <strings.h>

#include "importer/bake/scan.h"

static const struct {
    const char *keyword;
    enum paint_use use;
} map_keywords[] = {
    {"map_Kd", PAINT_COLOR},
    {"map_Ka", PAINT_COLOR}, // Some scanners write their photograph there
                             // alone.
    {"map_d", PAINT_OPACITY},
    {"map_Ke", PAINT_EMISSIVE},
    {"norm", PAINT_NORMAL},
};

// Takes up to `room` numbers off the front of `line`, and returns how many there were.
static size_t take_numbers(struct bytes *line, double *values, size_t room)
{
    size_t count = 0;
    double value;
    for (struct bytes rest = *line; count < room && scan_number(scan_word(&rest), &value);) {
        values[count++] = value;
        *line = rest;
    }
    return count;
}

static bool read_color(struct bytes line, float color[3])
{
    double values[3];
    size_t count = take_numbers(&line, values, 3);
    for (size_t i = 0; count > 0 && i < 3; i++) {
        color[i] = values[count == 3 ? i : 0];
    }
    return count > 0;
}

// Returns what follows the options: the file's name, which may hold spaces.
static struct bytes read_map_options(struct bytes line, struct paint_map *map)
{
    static const char *const numeric[] = {"-t", "-mm", "-bm", "-boost", "-texres", NULL};
    static const char *const worded[] = {"-blendu", "-blendv",     "-cc", "-imfchan",
                                         "-type",   "-colorspace", NULL};
    double scale[3] = {1, 1, 1}, offset[3] = {0}, unused[3];
    for (struct bytes rest = line;; line = rest) {
        struct bytes option = scan_word(&rest);
        if (scan_is(option, "-s")) {
            take_numbers(&rest, scale, 3);
        } else if (scan_is(option, "-o")) {
            take_numbers(&rest, offset, 3);
        } else if (scan_is(option, "-clamp")) {
            map->sampling.wrap_u = map->sampling.wrap_v =
                scan_is(scan_word(&rest), "on") ? MODEL_WRAP_CLAMP : MODEL_WRAP_REPEAT;
        } else if (scan_is_any(option, numeric)) {
            take_numbers(&rest, unused, 3);
        } else if (scan_is_any(option, worded)) {
            scan_word(&rest);
        } else {
            paint_set_tiling(map, scale, offset);
            return scan_trim(line);
        }
    }
}

// Statements that count only beside others: d outranks Tr, map_Kd outranks map_Ka, and Pr outranks
// Ns, Ks and illum.
struct seen {
    bool dissolve, roughness, has_specular, no_highlights, diffuse_map;
    double exponent;
    float specular[3];
};

// What Blender has written, in one version or another, for a material that nobody set. Scans that
// passed through it have their shine in the photograph already.
static bool is_blender_default(double exponent, float specular)
{
    static const double pairs[][2] = {
        {96.078, 0.5}, {225, 0.5}, {250, 0.5}, {324, 0.5}, {500, 0.8}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (fabs(exponent - pairs[i][0]) < 0.01 && fabs(specular - pairs[i][1]) < 1e-4) {
            return true;
        }
    }
    return false;
}

static float phong_roughness(const struct seen *seen)
{
    float specular = fmaxf(seen->specular[0], fmaxf(seen->specular[1], seen->specular[2]));
    bool matt = seen->no_highlights || (seen->has_specular && specular <= 0) ||
                is_blender_default(seen->exponent, specular);
    return matt ? 1 : paint_roughness(seen->exponent);
}

static void read_factor(struct bytes keyword, double value, struct paint *paint, struct seen *seen)
{
    if (scan_is(keyword, "d")) {
        paint->opacity = value;
        seen->dissolve = true;
    } else if (scan_is(keyword, "Tr") && !seen->dissolve) {
        paint->opacity = 1 - value;
    } else if (scan_is(keyword, "Pr")) {
        paint->roughness = value;
        seen->roughness = true;
    } else if (scan_is(keyword, "Ns")) {
        seen->exponent = value;
    } else if (scan_is(keyword, "illum")) {
        seen->no_highlights = value < 2;
    } else if (scan_is(keyword, "Pm")) {
        paint->metalness = value;
    }
}

// A comment starts at a # between spaces; one inside a name is part of it.
static struct bytes without_comment(struct bytes line)
{
    for (struct bytes rest = line, word; (word = scan_word(&rest)).size > 0;) {
        if (scan_is(word, "#")) {
            return (struct bytes){line.data, word.data - line.data};
        }
    }
    return line;
}

// Returns the file that the statement names, which is empty if it is no map that counts.
static struct bytes read_map(struct bytes keyword, struct bytes line, struct seen *seen,
                             enum paint_use *use, struct paint_map *map)
{
    bool outranked = seen->diffuse_map && scan_is(keyword, "map_Ka");
    for (size_t i = 0; !outranked && i < COUNT_OF(map_keywords); i++) {
        if (scan_is(keyword, map_keywords[i].keyword)) {
            *use = map_keywords[i].use;
            *map = (struct paint_map){.sampling = builder_default_material().textures[0]};
            struct bytes name = read_map_options(without_comment(line), map);
            seen->diffuse_map |= name.size > 0 && scan_is(keyword, "map_Kd");
            return name;
        }
    }
    return (struct bytes){0};
}

static void read_library(struct mtl *mtl, struct import *import, const struct bundle_file *library)
{
    ARRAY_EACH (mtl->libraries, known) {
        if (*known == library) {
            return;
        }
    }
    ARRAY_PUSH(mtl->libraries, library);

    struct scan_buffer storage = {0};
    struct paint *paint = NULL;
    struct seen seen = {0};
    for (struct bytes rest = scan_decode(library->data, &storage), line; scan_line(&rest, &line);) {
        struct bytes keyword = scan_word(&line);
        double value;
        // Some scanners write one material, and no `newmtl`.
        bool named = scan_is(keyword, "newmtl");
        if (named || (!paint && (scan_is(keyword, "Kd") || scan_starts(keyword, "map_K")))) {
            char *name = scan_copy(named ? scan_trim(line) : scan_from(""));
            ARRAY_PUSH(mtl->materials, (struct mtl_material){.name = name});
            paint = &mtl->materials.items[mtl->materials.count - 1].paint;
            paint_init(paint);
            seen = (struct seen){0};
        }
        if (!paint) {
            continue;
        }
        if (scan_is(keyword, "Kd")) {
            paint->has_color = read_color(line, paint->color);
        } else if (scan_is(keyword, "Ke")) {
            read_color(line, paint->emissive);
        } else if (scan_is(keyword, "Ks")) {
            seen.has_specular = read_color(line, seen.specular);
        } else {
            enum paint_use use;
            struct paint_map map;
            struct bytes name = read_map(keyword, line, &seen, &use, &map);
            if (name.size > 0) {
                paint->maps[use].sampling = map.sampling;
                paint_set_map(paint, use, name, files_find(&import->files, library, name));
            }
            if (take_numbers(&line, &value, 1) > 0) {
                read_factor(keyword, value, paint, &seen);
            }
        }
        if (!seen.roughness) {
            paint->roughness = phong_roughness(&seen);
        }
    }
    free(storage.items);
}

void mtl_read(struct mtl *mtl, struct import *import, struct bytes names)
{
    // One name with spaces in it is commoner than the list that the format defines.
    names = scan_trim(without_comment(names));
    const struct bundle_file *whole = files_find(&import->files, NULL, names);
    struct bytes rest = names;
    size_t found = 0, words = 0;
    for (struct bytes name; (name = scan_word(&rest)).size > 0; words++) {
        found += files_find(&import->files, NULL, name) != NULL;
    }
    if (whole && (found < words || words == 1)) {
        read_library(mtl, import, whole);
        return;
    }
    for (rest = names; rest.size > 0;) {
        struct bytes name = found > 0 ? scan_word(&rest) : names;
        const struct bundle_file *library = files_find(&import->files, NULL, name);
        if (library) {
            read_library(mtl, import, library);
        } else {
            char *text = scan_copy(name);
            builder_warn(import->builder, "material library '%s' %s", text, files_absence(text));
            free(text);
            mtl->incomplete = true;
        }
        rest.size = found > 0 ? rest.size : 0;
    }
}

// Without regard to case, and then in the order of the files.
static int compare_materials(const void *a, const void *b)
{
    const struct mtl_material *const *first = a, *const *second = b;
    int order = strcasecmp((*first)->name, (*second)->name);
    return order ? order : ORDER_OF(*first, *second);
}

const struct paint *mtl_find(struct mtl *mtl, const char *name)
{
    if (mtl->by_name.count == 0) {
        ARRAY_EACH (mtl->materials, material) {
            ARRAY_PUSH(mtl->by_name, material);
        }
        ARRAY_SORT(mtl->by_name, compare_materials);
    }
    size_t at = 0;
    for (size_t end = mtl->by_name.count; at < end;) {
        size_t middle = (at + end) / 2;
        if (strcasecmp(mtl->by_name.items[middle]->name, name) < 0) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    const struct paint *alike = NULL;
    for (; at < mtl->by_name.count && strcasecmp(mtl->by_name.items[at]->name, name) == 0; at++) {
        const struct mtl_material *material = mtl->by_name.items[at];
        if (strcmp(material->name, name) == 0) {
            return &material->paint;
        }
        alike = &material->paint;
    }
    return alike;
}

void mtl_finish(struct mtl *mtl)
{
    ARRAY_EACH (mtl->materials, material) {
        free(material->name);
        paint_finish(&material->paint);
    }
    free(mtl->materials.items);
    free(mtl->by_name.items);
    free(mtl->libraries.items);
}

static void list_libraries(struct bytes names, struct references *references)
{
    bool is_list = true;
    for (struct bytes rest = names, word; (word = scan_word(&rest)).size > 0;) {
        is_list &= word.size >= 4 && scan_is(scan_skip(word, word.size - 4), ".mtl");
    }
    for (struct bytes rest = names; rest.size > 0; rest.size *= is_list) {
        references_add(references, REFERENCE_LIBRARY, is_list ? scan_word(&rest) : names);
    }
}

// Numbers hold no "l", so looking for that letter passes over a scan at the speed of memory.
void mtl_list_libraries(struct bytes obj, struct references *references)
{
    const uint8_t *end = obj.data + obj.size;
    for (const char *letter = "lL"; *letter; letter++) {
        for (const uint8_t *at = obj.data; (at = memchr(at, *letter, end - at));) {
            const uint8_t *start = at;
            while (start > obj.data && start[-1] != '\n' && start[-1] != '\r') {
                start--;
            }
            struct bytes rest = {start, end - start}, line;
            scan_line(&rest, &line);
            if (scan_is(scan_word(&line), "mtllib")) {
                list_libraries(without_comment(line), references);
            }
            at = rest.data;
        }
    }
}

void mtl_list_maps(struct bytes library, struct references *references)
{
    struct bytes names[PAINT_USES] = {0};
    struct seen seen = {0};
    for (bool more = true; more;) {
        struct bytes line = scan_from("");
        more = scan_line(&library, &line);
        struct bytes keyword = scan_word(&line);
        enum paint_use use;
        struct bytes name = read_map(keyword, line, &seen, &use, &(struct paint_map){0});
        if (name.size > 0) {
            names[use] = name;
        } else if (!more || scan_is(keyword, "newmtl")) {
            for (size_t i = 0; i < PAINT_USES; i++) {
                if (names[i].size > 0) {
                    references_add(references, REFERENCE_IMAGE, names[i]);
                }
                names[i].size = 0;
            }
            seen = (struct seen){0};
        }
    }
}
