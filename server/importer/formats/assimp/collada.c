// Rewrites a COLLADA file into what assimp reads rightly.
#include <ctype.h>
#include <stdio.h>

#include "importer/formats/assimp/state.h"

// assimp merges clips that have one channel, or that move one node. So each also moves this node.
#define IDLE_NODE_TAG "<node id=\"lenscast-idle\">"
#define IDLE_NODE_REST "<translate sid=\"t\">0 0 0</translate></node>"
#define IDLE_CHANNEL                                                                          \
    "<source id=\"lenscast-0\"><float_array id=\"lenscast-0s\" count=\"1\">0</float_array>"   \
    "<technique_common><accessor source=\"#lenscast-0s\" count=\"1\"><param type=\"float\"/>" \
    "</accessor></technique_common></source><sampler id=\"lenscast-s\">"                      \
    "<input semantic=\"INPUT\" source=\"#lenscast-0\"/>"                                      \
    "<input semantic=\"OUTPUT\" source=\"#lenscast-0\"/></sampler>"                           \
    "<channel source=\"#lenscast-s\" target=\"lenscast-idle/t.X\"/>"

struct animation {
    struct bytes id, text; // The text includes its own tags.
};

struct collada {
    struct scan_buffer out;
    struct assimp_source source;
    ARRAY(struct animation) animations;
    size_t node_count;
};

// Takes a tag off `rest`, with any text before it, and skips comments.
static bool next_piece(struct bytes *rest, struct bytes *piece)
{
    for (*rest = scan_trim(*rest); rest->size > 0;) {
        bool comment = scan_starts(*rest, "<!--");
        const char *end = comment ? "-->" : ">";
        const uint8_t *close = memmem(rest->data, rest->size, end, strlen(end));
        *piece = (struct bytes){rest->data,
                                close ? (size_t)(close - rest->data) + strlen(end) : rest->size};
        *rest = scan_trim(scan_skip(*rest, piece->size));
        if (!comment) {
            return true;
        }
    }
    return false;
}

static bool ends_with(struct bytes text, const char *end)
{
    return text.size >= strlen(end) && scan_is(scan_skip(text, text.size - strlen(end)), end);
}

// `start` is the tag up to the end of its name, such as "<node" or "</node".
static bool is_tag(struct bytes piece, const char *start)
{
    size_t size = strlen(start);
    return piece.size > size && scan_starts(piece, start) &&
           (isspace(piece.data[size]) || piece.data[size] == '>' || piece.data[size] == '/');
}

// At NULL if it is absent.
static struct bytes attribute_of(struct bytes tag, const char *name)
{
    scan_word(&tag);
    for (const uint8_t *equals; (equals = memchr(tag.data, '=', tag.size));) {
        struct bytes key = scan_trim((struct bytes){tag.data, equals - tag.data});
        tag = scan_trim(scan_skip(tag, equals + 1 - tag.data));
        const uint8_t *end = tag.size > 1 ? memchr(tag.data + 1, tag.data[0], tag.size - 1) : NULL;
        if (!end) {
            break;
        }
        if (scan_is(key, name)) {
            return (struct bytes){tag.data + 1, end - tag.data - 1};
        }
        tag = scan_skip(tag, end + 1 - tag.data);
    }
    return (struct bytes){0};
}

static void append(struct collada *collada, const char *text)
{
    scan_append(&collada->out, scan_from(text));
}

static void append_number(struct collada *collada, size_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%zu", number);
    append(collada, text);
}

static void append_text_of(struct collada *collada, struct bytes tag, const char *attribute)
{
    struct bytes text = attribute_of(tag, attribute);
    for (size_t i = 0; i < text.size; i++) {
        append(collada, text.data[i] == '"' ? "&quot;" : (char[]){(char)text.data[i], 0});
    }
}

// Bones and keys find their nodes by name, which a file need not give or keep unique. Of two
// attributes, assimp reads the first.
static void append_numbered_node(struct collada *collada, struct bytes tag)
{
    append(collada, "<node name=\"");
    append_text_of(collada, tag, "name");
    append(collada, ASSIMP_NUMBER_MARK);
    append_number(collada, collada->node_count++);
    if (!attribute_of(tag, "sid").data && scan_is(attribute_of(tag, "type"), "JOINT")) {
        append(collada, "\" sid=\"");
        append_text_of(collada, tag, "name");
    }
    append(collada, "\"");
    scan_append(&collada->out, scan_skip(tag, strlen("<node")));
}

// assimp makes a clip of each <animation>, so their contents go into one without their tags. It
// takes a channel of morph weights for one of the node's transform, so those are aimed at nothing.
static void append_channels(struct collada *collada, struct bytes animations)
{
    for (struct bytes piece; next_piece(&animations, &piece);) {
        struct bytes target =
            is_tag(piece, "<channel") ? attribute_of(piece, "target") : (struct bytes){0};
        if (target.data && (!memchr(target.data, '/', target.size) ||
                            memmem(target.data, target.size, "morph-weights", 13))) {
            append(collada, "<channel target=\"//\"");
            scan_append(&collada->out, scan_skip(piece, strlen("<channel")));
        } else if (!is_tag(piece, "<animation") && !is_tag(piece, "</animation")) {
            scan_append(&collada->out, piece);
        }
    }
}

static void list_animations(struct collada *collada, struct bytes library)
{
    ARRAY(size_t) open = {0};
    for (struct bytes piece; next_piece(&library, &piece);) {
        if (is_tag(piece, "<animation") && !ends_with(piece, "/>")) {
            ARRAY_PUSH(open, collada->animations.count);
            ARRAY_PUSH(collada->animations, (struct animation){attribute_of(piece, "id"), piece});
        } else if (is_tag(piece, "</animation") && open.count > 0) {
            struct bytes *text = &collada->animations.items[open.items[--open.count]].text;
            text->size = piece.data + piece.size - text->data;
        }
    }
    free(open.items);
}

static void declare_clip(struct collada *collada, struct bytes tag)
{
    struct scan_buffer name = {0};
    assimp_append_unescaped(&name,
                            attribute_of(tag, attribute_of(tag, "name").data ? "name" : "id"));
    ARRAY_PUSH(name, '\0');
    struct assimp_clip clip = {.name = name.items, .end = NAN};
    scan_number(attribute_of(tag, "start"), &clip.start);
    scan_number(attribute_of(tag, "end"), &clip.end);
    append(collada, collada->source.clips.count > 0 ? "</animation>" : "");
    append(collada, "<animation name=\"");
    append_number(collada, collada->source.clips.count);
    append(collada, "\">" IDLE_CHANNEL);
    ARRAY_PUSH(collada->source.clips, clip);
}

static void append_instance(struct collada *collada, struct bytes url)
{
    ARRAY_EACH (collada->animations, animation) {
        if (url.size > 1 && url.size == animation->id.size + 1 &&
            memcmp(url.data + 1, animation->id.data, animation->id.size) == 0) {
            append_channels(collada, animation->text);
        }
    }
}

// One <animation> for each clip. Where there is none, all animations play together.
static void append_animations(struct collada *collada, struct bytes animations, struct bytes clips)
{
    list_animations(collada, animations);
    append(collada, "<library_animations>");
    for (struct bytes piece; next_piece(&clips, &piece);) {
        if (is_tag(piece, "<animation_clip")) {
            declare_clip(collada, piece);
        } else if (is_tag(piece, "<instance_animation") && collada->source.clips.count > 0) {
            append_instance(collada, attribute_of(piece, "url"));
        }
    }
    if (collada->source.clips.count == 0) {
        append(collada, "<animation>");
        append_channels(collada, animations);
    }
    append(collada, "</animation></library_animations>");
}

// Moves the contents of the element that `tag` opens from `rest` to `out`.
static void take_contents(struct bytes tag, struct bytes *rest, const char *end_tag,
                          struct scan_buffer *out)
{
    for (struct bytes piece; !ends_with(tag, "/>") && next_piece(rest, &piece);) {
        const uint8_t *last = memrchr(piece.data, '<', piece.size);
        if (last && is_tag(scan_skip(piece, last - piece.data), end_tag)) {
            break;
        }
        scan_append(out, piece);
    }
}

// assimp refuses, or crashes on, an image that names no file; without the image it merely misses
// the texture.
static void append_image(struct collada *collada, struct bytes tag, struct bytes *rest)
{
    struct scan_buffer contents = {0};
    take_contents(tag, rest, "</image", &contents);
    bool named = false;
    for (struct bytes inside = scan_contents(&contents), piece; next_piece(&inside, &piece);) {
        named |=
            scan_starts(piece, "<![CDATA[") ||
            (piece.data[0] != '<' && (ends_with(piece, "</init_from>") ||
                                      ends_with(piece, "</ref>") || ends_with(piece, "</hex>")));
    }
    if (named) {
        scan_append(&collada->out, tag);
        scan_append(&collada->out, scan_contents(&contents));
        append(collada, "</image>");
    }
    free(contents.items);
}

// This also drops the space around tags, since assimp cannot read a colour that starts with one.
static void rewrite(struct collada *collada, struct bytes text)
{
    bool moves =
        memmem(text.data, text.size, "<skin", 5) || memmem(text.data, text.size, "<channel", 8);
    bool has_clips = memmem(text.data, text.size, "<instance_animation", 19);
    struct scan_buffer animations = {0}, clips = {0};
    for (struct bytes piece; next_piece(&text, &piece);) {
        if (is_tag(piece, "<image")) {
            append_image(collada, piece, &text);
        } else if (is_tag(piece, "<library_animations")) {
            take_contents(piece, &text, "</library_animations", &animations);
        } else if (is_tag(piece, "<library_animation_clips")) {
            take_contents(piece, &text, "</library_animation_clips", &clips);
        } else if (moves && is_tag(piece, "<node")) {
            append_numbered_node(collada, piece);
        } else {
            if (has_clips && is_tag(piece, "</visual_scene")) {
                append_numbered_node(collada, scan_from(IDLE_NODE_TAG));
                append(collada, IDLE_NODE_REST);
            }
            if (animations.count > 0 && is_tag(piece, "</COLLADA")) {
                append_animations(collada, scan_contents(&animations), scan_contents(&clips));
                animations.count = 0;
            }
            scan_append(&collada->out, piece);
        }
    }
    free(animations.items);
    free(clips.items);
}

bool assimp_read_collada(struct import *import)
{
    struct scan_buffer storage = {0};
    struct collada collada = {.source.extension = "dae"};
    rewrite(&collada, scan_decode(import->files.model.data, &storage));
    free(storage.items);
    collada.source.data = scan_contents(&collada.out);
    bool ok = assimp_read(import, &collada.source);
    ARRAY_EACH (collada.source.clips, clip) {
        free(clip->name);
    }
    free(collada.source.clips.items);
    free(collada.animations.items);
    free(collada.out.items);
    return ok;
}
