// assimp takes a text file that is cut short for a whole one, and refuses a binary one with bytes
// to spare. Both kinds are measured here first.
#include "import/stl.h"

#include <string.h>

#include "import/assimp.h"
#include "import/scan.h"

enum { TITLE_BYTES = 80, HEADER_BYTES = 84, FACE_BYTES = 50 };

static const struct paint *no_paint(void *context, const char *name)
{
    (void)context;
    (void)name;
    return NULL;
}

// The normals of an STL are flat at best, and often zero or wrong.
static bool hand_on(struct import *import, struct bytes data)
{
    struct assimp_source source = {
        .extension = "stl", .data = data, .find_paint = no_paint, .ignore_normals = true};
    return assimp_read(import, &source);
}

static bool copy_vertex(struct import *import, struct bytes *rest, struct scan_buffer *plain)
{
    scan_append(plain, scan_from("vertex"));
    for (int axis = 0; axis < 3; axis++) {
        struct bytes word = scan_word(rest);
        if (!scan_is_number(word)) {
            return import_fail(import, "'%.*s' is not a finite number", SCAN_QUOTE(word));
        }
        scan_append(plain, scan_from(" "));
        scan_append(plain, word);
    }
    scan_append(plain, scan_from("\n"));
    return true;
}

// Copies what follows the word "facet".
static bool copy_facet(struct import *import, struct bytes *rest, struct scan_buffer *plain)
{
    scan_append(plain, scan_from("facet normal 0 0 0\nouter loop\n"));
    size_t corners = 0;
    for (struct bytes word; !scan_is(word = scan_word(rest), "endfacet");) {
        if (word.size == 0) {
            return import_fail(import, "the file is cut short");
        }
        if (scan_is(word, "vertex")) {
            corners++;
            if (!copy_vertex(import, rest, plain)) {
                return rest->size == 0 ? import_fail(import, "the file is cut short") : false;
            }
        }
    }
    scan_append(plain, scan_from("endloop\nendfacet\n"));
    return corners == 3 || import_fail(import, "it has %zu vertices instead of 3", corners);
}

static bool copy_text(struct import *import, struct bytes rest, struct scan_buffer *plain)
{
    bool inside = false;
    size_t facets = 0;
    for (struct bytes word, title; (word = scan_word(&rest)).size > 0;) {
        if (inside && scan_is(word, "facet")) {
            facets++;
            if (!copy_facet(import, &rest, plain)) {
                error_prefix(import->err, "facet %zu", facets);
                return false;
            }
        } else if (scan_starts(word, inside ? "end" : "solid")) {
            scan_append(plain, scan_from(inside ? "endsolid\n" : "solid "));
            if (scan_line(&rest, &title) && !inside) {
                scan_append(plain, scan_word(&title));
            }
            scan_append(plain, scan_from("\n"));
            inside = !inside;
        } else if (inside || scan_is(word, "facet")) {
            return import_fail(import, "cut short or damaged after facet %zu, at '%.*s'", facets,
                               SCAN_QUOTE(word));
        }
    }
    if (inside) {
        return import_fail(import, "the file is cut short: no 'endsolid' after facet %zu", facets);
    }
    return facets > 0 || import_fail(import, "the model has no triangles");
}

static bool read_binary(struct import *import, struct bytes file)
{
    if (file.size < HEADER_BYTES) {
        return import_fail(import, "the file is cut short, or not an STL");
    }
    uint32_t count;
    memcpy(&count, file.data + TITLE_BYTES, sizeof count);
    size_t room = (file.size - HEADER_BYTES) / FACE_BYTES;
    if (room != count) {
        return import_fail(import,
                           "the file is cut short, damaged or not an STL: it declares %u "
                           "triangles and has room for %zu",
                           count, room);
    }
    return hand_on(import, (struct bytes){file.data, HEADER_BYTES + room * FACE_BYTES});
}

bool stl_read(struct import *import)
{
    struct scan_buffer storage = {0}, plain = {0};
    struct bytes file = import->files.model.data, text = scan_trim(scan_decode(file, &storage));
    // The title of a binary file may start with "solid" too, but its count holds a zero byte.
    bool binary = !scan_starts(text, "solid") || memchr(text.data, 0, MIN(text.size, 512));
    bool ok = binary ? read_binary(import, file)
                     : copy_text(import, text, &plain) && hand_on(import, scan_contents(&plain));
    free(storage.items);
    free(plain.items);
    return ok;
}
