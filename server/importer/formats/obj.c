// assimp skips without a word any line that it does not expect, even an indented one, and so shifts
// every later index. Each line is therefore checked here, and handed on in its plainest spelling.
#include "importer/formats/obj.h"

#include <string.h>
#include <uthash.h>

#include "importer/bake/scan.h"
#include "importer/formats/assimp/assimp.h"
#include "importer/formats/mtl.h"

enum { POSITIONS, UVS, NORMALS, LISTS };

struct material_name {
    char *text;
    size_t number;
    UT_hash_handle hh;
};

struct obj {
    struct import *import;
    struct scan_buffer plain;
    struct mtl mtl;
    ARRAY(struct material_name *) material_names; // `plain` calls them by their number.
    struct material_name *by_text;
    size_t material; // The current one. 0 stands for none.
    bool material_written;
    size_t counts[LISTS], highest[LISTS]; // Items defined, and the highest that a face names.
    size_t colored_count, face_count;
    bool pad_colors;
    double declared_faces;
};

static void put(struct obj *obj, const char *text)
{
    scan_append(&obj->plain, scan_from(text));
}

static void put_index(struct obj *obj, size_t index)
{
    uint8_t digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = '0' + index % 10;
        index /= 10;
    } while (index > 0);
    scan_append(&obj->plain, (struct bytes){digits + start, sizeof digits - start});
}

static void put_number(struct obj *obj, struct bytes word)
{
    put(obj, word.data[0] == '.' || word.data[0] == ',' ? " 0" : " ");
    scan_append(&obj->plain, word);
}

static size_t split(struct bytes line, struct bytes *words, size_t room)
{
    size_t count = 0;
    for (struct bytes word; count < room && (word = scan_word(&line)).size > 0;) {
        words[count++] = word;
    }
    return count;
}

// x y z, then w or a colour.
static bool read_position(struct obj *obj, struct bytes line)
{
    struct bytes words[8];
    size_t count = split(line, words, COUNT_OF(words));
    if (count < 3 || count == 5 || count == 8) {
        return import_fail(obj->import, "a vertex needs x, y and z, then at most a colour");
    }
    put(obj, "v");
    for (size_t i = 0; i < count; i++) {
        if (!scan_is_number(words[i])) {
            return import_fail(obj->import, "'%.*s' is not a finite number", SCAN_QUOTE(words[i]));
        }
        if (i < (count == 4 ? 3 : 6)) { // w weighs the control points of curves only.
            put_number(obj, words[i]);
        }
    }
    put(obj, count < 6 && obj->pad_colors ? " 0.735 0.735 0.735\n" : "\n");
    obj->colored_count += count >= 6;
    obj->counts[POSITIONS]++;
    return true;
}

// Exporters write NaN for faces without area, which is no reason to refuse a model.
static bool read_attribute(struct obj *obj, struct bytes line, int list)
{
    struct bytes words[3];
    size_t count = split(line, words, COUNT_OF(words));
    if (count < (list == UVS ? 1 : 3)) {
        return import_fail(obj->import, "numbers are missing");
    }
    put(obj, list == UVS ? "vt" : "vn");
    for (size_t i = 0; i < (list == UVS ? 2 : 3); i++) {
        if (i < count && scan_is_number(words[i])) {
            put_number(obj, words[i]);
        } else if (i >= count || scan_is_undefined(words[i])) {
            put(obj, " 0");
        } else {
            return import_fail(obj->import, "'%.*s' is not a number", SCAN_QUOTE(words[i]));
        }
    }
    put(obj, "\n");
    obj->counts[list]++;
    return true;
}

// Reads "v", "v/t", "v//n" or "v/t/n". Indices count from 1, and those left out are 0.
static bool parse_corner(const struct obj *obj, struct bytes word, size_t indices[LISTS])
{
    for (size_t list = 0, at = 0; list < LISTS; list++, at++) {
        bool backwards = at < word.size && word.data[at] == '-';
        size_t index = 0;
        for (at += backwards; at < word.size && word.data[at] != '/'; at++) {
            if (word.data[at] < '0' || word.data[at] > '9' || index > INT32_MAX / 10) {
                return false;
            }
            index = 10 * index + (word.data[at] - '0');
        }
        if (backwards && (index == 0 || index > obj->counts[list])) {
            return false;
        }
        indices[list] = backwards ? obj->counts[list] + 1 - index : index;
    }
    return indices[POSITIONS] > 0;
}

// Files that were stripped of all their normals or texture coordinates may still name them.
static void put_corner(struct obj *obj, const size_t indices[LISTS])
{
    bool has_uv = indices[UVS] > 0 && obj->counts[UVS] > 0;
    put(obj, " ");
    put_index(obj, indices[POSITIONS]);
    if (has_uv) {
        put(obj, "/");
        put_index(obj, indices[UVS]);
    }
    if (indices[NORMALS] > 0 && obj->counts[NORMALS] > 0) {
        put(obj, has_uv ? "/" : "//");
        put_index(obj, indices[NORMALS]);
    }
}

static bool read_face(struct obj *obj, struct bytes line)
{
    if (!obj->material_written) {
        put(obj, "usemtl ");
        put_index(obj, obj->material);
        put(obj, "\n");
        obj->material_written = true;
    }
    put(obj, "f");
    size_t count = 0, first[LISTS], indices[LISTS];
    for (struct bytes word; (word = scan_word(&line)).size > 0; count++) {
        if (!parse_corner(obj, word, indices)) {
            return import_fail(obj->import, "'%.*s' names no vertex", SCAN_QUOTE(word));
        }
        if (count == 0) {
            memcpy(first, indices, sizeof first);
        }
        for (size_t list = 0; list < LISTS; list++) {
            if ((indices[list] > 0) != (first[list] > 0)) {
                return import_fail(obj->import, "corner '%.*s' is incomplete", SCAN_QUOTE(word));
            }
            obj->highest[list] = MAX(obj->highest[list], indices[list]);
        }
        put_corner(obj, indices);
    }
    put(obj, "\n");
    obj->face_count++;
    return count >= 3 || import_fail(obj->import, "a face needs three corners, not %zu", count);
}

static size_t material_number(struct obj *obj, struct bytes given)
{
    char *text = scan_copy(given);
    struct material_name *name;
    HASH_FIND_STR(obj->by_text, text, name);
    if (name) {
        free(text);
        return name->number;
    }
    name = memory_zeroed(1, sizeof *name);
    *name = (struct material_name){.text = text, .number = obj->material_names.count};
    HASH_ADD_KEYPTR(hh, obj->by_text, text, strlen(text), name);
    ARRAY_PUSH(obj->material_names, name);
    return name->number;
}

static void use_material(struct obj *obj, struct bytes line)
{
    size_t number = material_number(obj, scan_trim(line));
    obj->material_written &= number == obj->material;
    obj->material = number;
}

// As a group either way: assimp files the faces of an object whose name recurs under another.
static void start_part(struct obj *obj, struct bytes line)
{
    char *name = scan_copy(scan_trim(line));
    for (char *at = name; (at = strchr(at, '\\'));) {
        *at = '/';
    }
    if (*name) {
        put(obj, "g ");
        put(obj, name);
        put(obj, "\n");
    }
    free(name);
}

static bool read_statement(struct obj *obj, struct bytes line)
{
    if (memchr(line.data, '\0', line.size)) {
        return import_fail(obj->import, "this is not text; the file is damaged, or not an OBJ");
    }
    struct bytes keyword = scan_word(&line), data = line;
    const uint8_t *comment = memchr(line.data, '#', line.size);
    if (comment && (comment == line.data || comment[-1] != '.')) { // Not the 1.#QNAN of Windows.
        data.size = comment - line.data;
    }
    if (scan_is(keyword, "v")) {
        return read_position(obj, data);
    }
    if (scan_is(keyword, "f")) {
        return read_face(obj, data);
    }
    if (scan_is(keyword, "vt") || scan_is(keyword, "vn")) {
        return read_attribute(obj, data, scan_is(keyword, "vt") ? UVS : NORMALS);
    }
    if (scan_is(keyword, "usemtl")) {
        use_material(obj, line);
    } else if (scan_is(keyword, "o") || scan_is(keyword, "g")) {
        start_part(obj, line);
    } else if (scan_is(keyword, "mtllib")) {
        mtl_read(&obj->mtl, obj->import, line);
    } else if (scan_is(keyword, "surf")) {
        builder_warn(obj->import->builder, "free-form surfaces are left out; export polygons");
    } else if (scan_is(keyword, "#") && scan_is(scan_word(&line), "Faces:")) {
        scan_number(scan_word(&line), &obj->declared_faces);
    }
    return true;
}

static bool is_continued(struct bytes line)
{
    return line.size > 0 && line.data[line.size - 1] == '\\' && line.data[0] != '#';
}

static bool read_lines(struct obj *obj, struct bytes text)
{
    struct scan_buffer joined = {0};
    bool ok = true;
    size_t number = 0;
    for (struct bytes line; ok && scan_line(&text, &line); joined.count = 0) {
        for (number++; is_continued(line); number++) {
            scan_append(&joined, line);
            joined.items[joined.count - 1] = ' ';
            line = scan_from("");
            scan_line(&text, &line);
        }
        if (joined.count > 0) {
            scan_append(&joined, line);
            line = scan_contents(&joined);
        }
        ok = read_statement(obj, line);
    }
    if (!ok) {
        error_prefix(obj->import->err,
                     text.size > 0 ? "line %zu" : "cut short or damaged at line %zu", number);
    }
    free(joined.items);
    return ok;
}

static bool check_totals(struct obj *obj, struct bytes text)
{
    static const char *const items[] = {"vertex", "texture coordinate", "normal"};
    if (obj->face_count == 0) {
        return import_fail(obj->import,
                           "the file has %zu vertices and no faces; it is cut short, "
                           "a point cloud or not an OBJ",
                           obj->counts[POSITIONS]);
    }
    for (size_t list = 0; list < LISTS; list++) {
        if (obj->highest[list] > obj->counts[list] && (list == POSITIONS || obj->counts[list])) {
            return import_fail(obj->import, "a face names %s %zu, but there are only %zu",
                               items[list], obj->highest[list], obj->counts[list]);
        }
    }
    // OBJ has no end mark. A last line without its end proves nothing, nor does the count in a
    // comment, which may be stale. Together they do.
    bool mid_line = text.data[text.size - 1] != '\n' && text.data[text.size - 1] != '\r';
    if (obj->declared_faces > obj->face_count) {
        if (mid_line) {
            return import_fail(obj->import, "the file is cut short after %zu of %.0f faces",
                               obj->face_count, obj->declared_faces);
        }
        builder_warn(obj->import->builder, "the file may be cut short: it has %zu of %.0f faces",
                     obj->face_count, obj->declared_faces);
    } else if (mid_line && obj->highest[POSITIONS] < obj->counts[POSITIONS]) {
        builder_warn(
            obj->import->builder,
            "the file may be cut short: it ends in mid line, with its last vertices unused");
    }
    return true;
}

static const struct paint *find_paint(void *context, const char *number)
{
    struct obj *obj = context;
    size_t index = strtoul(number, NULL, 10);
    // Some scanners write one material, and never select it or never name it.
    const struct mtl_material *only =
        obj->mtl.materials.count == 1 ? obj->mtl.materials.items : NULL;
    if (only && (obj->material_names.count == 1 || !*only->name)) {
        return &only->paint;
    }
    if (index == 0 || index >= obj->material_names.count) {
        return NULL;
    }
    const char *name = obj->material_names.items[index]->text;
    const struct paint *paint = mtl_find(&obj->mtl, name);
    if (!paint && !obj->mtl.incomplete && obj->mtl.libraries.count > 0) {
        builder_warn(obj->import->builder, "material '%s' is in no material library", name);
    }
    return paint;
}

static bool check_text(struct obj *obj, struct bytes text)
{
    obj->plain.count = obj->material = obj->colored_count = obj->face_count = 0;
    obj->material_written = false;
    memset(obj->counts, 0, sizeof obj->counts);
    return read_lines(obj, text) && check_totals(obj, text);
}

bool obj_read(struct import *import)
{
    struct obj obj = {.import = import};
    struct scan_buffer storage = {0};
    struct bytes text = scan_decode(import->files.model.data, &storage);
    ARRAY_RESERVE(obj.plain, text.size + 64);
    material_number(&obj, scan_from(""));

    bool ok = check_text(&obj, text);
    if (ok && obj.colored_count > 0 && obj.colored_count < obj.counts[POSITIONS]) {
        obj.pad_colors = true; // assimp wants colours on all vertices or on none.
        ok = check_text(&obj, text);
    }
    ok = ok && assimp_read(import, &(struct assimp_source){.extension = "obj",
                                                           .data = scan_contents(&obj.plain),
                                                           .find_paint = find_paint,
                                                           .context = &obj});
    HASH_CLEAR(hh, obj.by_text);
    ARRAY_EACH (obj.material_names, name) {
        free((*name)->text);
        free(*name);
    }
    free(obj.material_names.items);
    free(obj.plain.items);
    free(storage.items);
    mtl_finish(&obj.mtl);
    return ok;
}
