// The images that COLLADA and FBX files name. Having assimp read a file for them would take as long
// as importing it.
#include <string.h>

#include "importer/bake/scan.h"
#include "importer/formats/assimp/state.h"

// Moves `rest` to just after the next `mark`.
static bool skip_past(struct bytes *rest, const char *mark)
{
    const uint8_t *found = memmem(rest->data, rest->size, mark, strlen(mark));
    *rest = scan_skip(*rest, found ? (size_t)(found - rest->data) + strlen(mark) : rest->size);
    return found != NULL;
}

static bool take(struct bytes *rest, const char *start)
{
    bool starts = scan_starts(*rest, start);
    *rest = starts ? scan_trim(scan_skip(*rest, strlen(start))) : *rest;
    return starts;
}

static struct bytes take_until(struct bytes *rest, const char *mark)
{
    const uint8_t *start = rest->data;
    size_t mark_size = skip_past(rest, mark) ? strlen(mark) : 0;
    return (struct bytes){start, (size_t)(rest->data - start) - mark_size};
}

static void append_utf8(struct scan_buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    ARRAY_PUSH(*out, (char)(leads[more] | code >> 6 * more));
    while (more-- > 0) {
        ARRAY_PUSH(*out, (char)(0x80 | (code >> 6 * more & 0x3f)));
    }
}

// Returns the length of the entity that starts `text`, or 0.
static size_t read_entity(struct bytes text, uint32_t *code)
{
    static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    char start[16] = "", *end;
    memcpy(start, text.data, MIN(text.size, sizeof start - 1));
    if (strncmp(start, "&#", 2) == 0) {
        *code = start[2] == 'x' ? strtoul(start + 3, &end, 16) : strtoul(start + 2, &end, 10);
        return *end == ';' ? (size_t)(end + 1 - start) : 0;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strncmp(start, names[i], strlen(names[i])) == 0) {
            *code = (uint8_t) "&<>\"'"[i];
            return strlen(names[i]);
        }
    }
    return 0;
}

void assimp_append_unescaped(struct scan_buffer *out, struct bytes text)
{
    for (size_t size; text.size > 0; text = scan_skip(text, MAX(size, 1))) {
        uint32_t code = 0;
        size = text.data[0] == '&' ? read_entity(text, &code) : 0;
        if (size > 0) {
            append_utf8(out, code);
        } else {
            ARRAY_PUSH(*out, (char)text.data[0]);
        }
    }
}

void assimp_list_collada(struct bytes file, struct references *references)
{
    struct scan_buffer uri = {0};
    ARRAY_RESERVE(uri, 1);
    for (; skip_past(&file, "<init_from") && skip_past(&file, ">"); uri.count = 0) {
        file = scan_trim(file);
        take(&file, "<ref>");
        if (take(&file, "<![CDATA[")) {
            scan_append(&uri, take_until(&file, "]]>"));
        } else {
            struct bytes rest = file;
            assimp_append_unescaped(&uri, take_until(&rest, "<"));
        }
        ARRAY_PUSH(uri, '\0');
        references_add_uri(references, REFERENCE_IMAGE, uri.items);
    }
    free(uri.items);
}

void assimp_list_fbx(struct bytes file, struct references *references)
{
    bool binary = scan_starts(file, "Kaydara FBX Binary");
    while (skip_past(&file, binary ? "RelativeFilenameS" : "RelativeFilename:")) {
        uint32_t size;
        if (binary && file.size >= sizeof size) {
            memcpy(&size, file.data, sizeof size);
            struct bytes path = {file.data + sizeof size, MIN(size, file.size - sizeof size)};
            references_add(references, REFERENCE_IMAGE, path);
            file = scan_skip(file, sizeof size + path.size);
        } else if (!binary) {
            file = scan_trim(file);
            if (take(&file, "\"")) {
                references_add(references, REFERENCE_IMAGE, take_until(&file, "\""));
            }
        }
    }
}
