// Reads the lines of an OBJ file. One that is damaged is refused, since to skip it would shift
// every later index.
#include "importer/formats/obj.h"

#include <string.h>
#include <uthash.h>

#include "importer/bake/scan.h"
#include "importer/formats/mtl.h"
#include "importer/formats/obj_faces.h"

struct material_name {
    char *text;
    size_t number;
    UT_hash_handle hh;
};

struct obj {
    struct import *import;
    struct obj_faces faces;
    struct mtl mtl;
    ARRAY(struct material_name *) material_names; // By number.
    struct material_name *by_text;
    size_t material;           // The current one. 0 stands for none.
    size_t highest[OBJ_LISTS]; // The highest item that a face names, from 1.
    double declared_faces;
    bool at_end; // The file stops in the middle of this line.
};

// Reads up to `room` numbers, and leaves the rest of the line.
static bool read_numbers(struct obj *obj, struct bytes *line, double *values, size_t room,
                         size_t *count)
{
    for (*count = 0; *count < room && line->size > 0; ++*count) {
        if (!scan_take_real(line, &values[*count])) {
            struct bytes word = scan_word(line);
            return word.size == 0 ||
                   import_fail(obj->import, "'%.*s' is not a number", SCAN_QUOTE(word));
        }
    }
    return true;
}

// x y z, then w or a colour.
static bool read_position(struct obj *obj, struct bytes line)
{
    double values[8];
    size_t count;
    if (!read_numbers(obj, &line, values, COUNT_OF(values), &count)) {
        return false;
    }
    if (count < 3 || count == 5 || count == 8) {
        return import_fail(obj->import, "a vertex needs x, y and z, then at most a colour");
    }
    if (count >= 6) { // Otherwise a fourth is w, which weighs the control points of curves only.
        obj_faces_pad_colors(&obj->faces);
        for (size_t i = 3; i < 7; i++) {
            ARRAY_PUSH(obj->faces.colors, i < 6 ? (float)values[i] : 1);
        }
    }
    ARRAY_PUSH(obj->faces.points, vec3_from_doubles(values));
    return true;
}

// Exporters write NaN for faces without area, which is no reason to refuse a model.
static bool read_attribute(struct obj *obj, struct bytes line, int list)
{
    double values[3] = {0};
    size_t count;
    if (!read_numbers(obj, &line, values, obj_widths[list], &count)) {
        return false;
    }
    if (count < (list == OBJ_UVS ? 1 : 3)) {
        return import_fail(obj->import, "numbers are missing");
    }
    for (size_t i = 0; i < obj_widths[list]; i++) {
        float kept = isfinite((float)values[i]) ? (float)values[i] : 0;
        ARRAY_PUSH(obj->faces.lists[list], list == OBJ_UVS && i == 1 ? 1 - kept : kept);
    }
    return true;
}

// Reads "v", "v/t", "v//n" or "v/t/n". Indices count from 1, and those left out are 0.
static bool parse_corner(const struct obj *obj, struct bytes word, size_t indices[OBJ_LISTS])
{
    for (size_t list = 0, at = 0; list < OBJ_LISTS; list++, at++) {
        bool backwards = at < word.size && word.data[at] == '-';
        size_t index = 0;
        for (at += backwards; at < word.size && word.data[at] != '/'; at++) {
            if (word.data[at] < '0' || word.data[at] > '9' || index > INT32_MAX / 10) {
                return false;
            }
            index = 10 * index + (word.data[at] - '0');
        }
        if (backwards && (index == 0 || index > obj_count(&obj->faces, list))) {
            return false;
        }
        indices[list] = backwards ? obj_count(&obj->faces, list) + 1 - index : index;
    }
    return indices[OBJ_POSITIONS] > 0;
}

// Files that were stripped of all their normals or texture coordinates may still name them.
static void add_corner(struct obj_faces *faces, struct obj_run *run,
                       const size_t indices[OBJ_LISTS])
{
    size_t corner = faces->corners[OBJ_POSITIONS].count;
    for (size_t list = 0; list < OBJ_LISTS; list++) {
        bool named = indices[list] > 0 && (list == OBJ_POSITIONS || faces->lists[list].count > 0);
        if (named) {
            obj_faces_pad_corners(faces, list, corner);
            ARRAY_PUSH(faces->corners[list], (uint32_t)indices[list] - 1);
            run->lists |= 1u << list;
        }
    }
}

static struct obj_run *current_run(struct obj *obj)
{
    struct obj_faces *faces = &obj->faces;
    struct obj_run next = {.group = faces->groups.count - 1,
                           .material = obj->material,
                           .first_face = faces->sizes.count,
                           .first_corner = faces->corners[OBJ_POSITIONS].count};
    const struct obj_run *last =
        faces->runs.count > 0 ? &faces->runs.items[faces->runs.count - 1] : NULL;
    if (!last || last->group != next.group || last->material != next.material) {
        ARRAY_PUSH(faces->runs, next);
    }
    return &faces->runs.items[faces->runs.count - 1];
}

static bool read_face(struct obj *obj, struct bytes line)
{
    struct obj_run *run = current_run(obj);
    size_t count = 0, first[OBJ_LISTS], indices[OBJ_LISTS];
    for (struct bytes word; (word = scan_word(&line)).size > 0; count++) {
        if (!parse_corner(obj, word, indices)) {
            return import_fail(obj->import, "'%.*s' names no vertex", SCAN_QUOTE(word));
        }
        if (count == 0) {
            memcpy(first, indices, sizeof first);
        }
        for (size_t list = 0; list < OBJ_LISTS; list++) {
            if ((indices[list] > 0) != (first[list] > 0)) {
                return import_fail(obj->import, "corner '%.*s' is incomplete", SCAN_QUOTE(word));
            }
            obj->highest[list] = MAX(obj->highest[list], indices[list]);
        }
        add_corner(&obj->faces, run, indices);
    }
    ARRAY_PUSH(obj->faces.sizes, (uint32_t)count);
    run->face_count++;
    if (count < 3) {
        builder_warn(obj->import->builder, IMPORT_THIN_FACES);
    }
    return count >= 3 || !obj->at_end ||
           import_fail(obj->import, "a face needs three corners, not %zu", count);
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

// An object and a group are alike.
static void start_part(struct obj *obj, struct bytes line)
{
    char *name = scan_copy(scan_trim(line));
    for (char *at = name; (at = strchr(at, '\\'));) {
        *at = '/';
    }
    if (*name && strcmp(name, obj->faces.groups.items[obj->faces.groups.count - 1]) != 0) {
        ARRAY_PUSH(obj->faces.groups, name);
    } else {
        free(name);
    }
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
        return read_attribute(obj, data, scan_is(keyword, "vt") ? OBJ_UVS : OBJ_NORMALS);
    }
    if (scan_is(keyword, "usemtl")) {
        obj->material = material_number(obj, scan_trim(line));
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

static bool ends_in_mid_line(struct bytes text)
{
    return text.data[text.size - 1] != '\n' && text.data[text.size - 1] != '\r';
}

static bool read_lines(struct obj *obj, struct bytes whole)
{
    struct bytes text = whole;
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
        obj->at_end = text.size == 0 && ends_in_mid_line(whole);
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
    if (obj->faces.sizes.count == 0) {
        return import_fail(obj->import,
                           "the file has %zu vertices and no faces; it is cut short, "
                           "a point cloud or not an OBJ",
                           obj_count(&obj->faces, OBJ_POSITIONS));
    }
    for (size_t list = 0; list < OBJ_LISTS; list++) {
        if (obj->highest[list] > obj_count(&obj->faces, list) &&
            (list == OBJ_POSITIONS || obj_count(&obj->faces, list))) {
            return import_fail(obj->import, "a face names %s %zu, but there are only %zu",
                               items[list], obj->highest[list], obj_count(&obj->faces, list));
        }
    }
    // OBJ has no end mark. A last line without its end proves nothing, nor does the count in a
    // comment, which may be stale. Together they do.
    bool mid_line = ends_in_mid_line(text);
    if (obj->declared_faces > obj->faces.sizes.count) {
        if (mid_line) {
            return import_fail(obj->import, "the file is cut short after %zu of %.0f faces",
                               obj->faces.sizes.count, obj->declared_faces);
        }
        builder_warn(obj->import->builder, "the file may be cut short: it has %zu of %.0f faces",
                     obj->faces.sizes.count, obj->declared_faces);
    } else if (mid_line && obj->highest[OBJ_POSITIONS] < obj_count(&obj->faces, OBJ_POSITIONS)) {
        builder_warn(
            obj->import->builder,
            "the file may be cut short: it ends in mid line, with its last vertices unused");
    }
    return true;
}

static const struct paint *find_paint(void *context, size_t index)
{
    struct obj *obj = context;
    // Some scanners write one material, and never select it or never name it.
    const struct mtl_material *only =
        obj->mtl.materials.count == 1 ? obj->mtl.materials.items : NULL;
    if (only && (obj->material_names.count == 1 || !*only->name)) {
        return &only->paint;
    }
    if (index == 0) {
        return NULL;
    }
    const char *name = obj->material_names.items[index]->text;
    const struct paint *paint = mtl_find(&obj->mtl, name);
    if (!paint && !obj->mtl.incomplete && obj->mtl.libraries.count > 0) {
        builder_warn(obj->import->builder, "material '%s' is in no material library", name);
    }
    return paint;
}

bool obj_read(struct import *import)
{
    struct obj obj = {.import = import};
    struct scan_buffer storage = {0};
    struct bytes padded = scan_decode(import->files.model.data, &storage),
                 text = scan_unpad(padded);
    if (padded.size - text.size > 1) { // A download that stopped can leave them too.
        builder_warn(import->builder, "the file may be cut short: its last %zu bytes are padding",
                     padded.size - text.size);
    }
    ARRAY_PUSH(obj.faces.groups, memory_copy_text(""));
    material_number(&obj, scan_from(""));

    bool ok = read_lines(&obj, text) && check_totals(&obj, text) &&
              obj_faces_add_parts(&obj.faces, import, find_paint, &obj);
    HASH_CLEAR(hh, obj.by_text);
    ARRAY_EACH (obj.material_names, name) {
        free((*name)->text);
        free(*name);
    }
    free(obj.material_names.items);
    obj_faces_finish(&obj.faces);
    free(storage.items);
    mtl_finish(&obj.mtl);
    return ok;
}
