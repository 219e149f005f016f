#include "mutate.h"

#include <ctype.h>
#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "core/base/words.h"

#define ODD_NUMBERS                                                                               \
    "0 0 1 1 -1 2 3 7 16 17 64 65 255 256 257 4097 65535 65536 2147483647 2147483648 4294967295 " \
    "4294967296 9007199254740991 18446744073709551616 0.5 -0.5 -0.0 0.999999 90 180 360 1e-3 "    \
    "1e-6 1e-9 1e-30 1e-46 1e-200 5e-324 1e6 1e9 -1e9 1e12 3e38 -3e38 1e39 1e200 1e308 -1e308"
#define ODD_VALUES "null null true false [] {} \"\" 0 [0] [[]] [null] [0,0,0] [0,0,0,0] \"\\ud800\""

struct editor {
    struct mutant *mutant;
    struct bytes text; // The mutant.
    const input_list *donors;
    unsigned short random[3];
};

input_list inputs_read(const char *folder)
{
    input_list inputs = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        FILE *file = entries[i]->d_name[0] == '.' ? NULL : fopen(path, "rb");
        if (file) {
            fseek(file, 0, SEEK_END);
            size_t size = (size_t)ftell(file);
            rewind(file);
            uint8_t *data = memory_resize(NULL, size, 1);
            ARRAY_PUSH(inputs, (struct bytes){data, fread(data, 1, size, file)});
            fclose(file);
        }
        free(entries[i]);
    }
    free(entries);
    return inputs;
}

void inputs_free(input_list *inputs)
{
    ARRAY_EACH (*inputs, input) {
        free((void *)input->data);
    }
    free(inputs->items);
}

static size_t below(struct editor *editor, size_t count)
{
    return count > 0 ? (size_t)nrand48(editor->random) % count : 0;
}

static struct bytes between(struct bytes text, size_t from, size_t to)
{
    return (struct bytes){text.data + from, to - from};
}

static struct bytes any_donor(struct editor *editor)
{
    return editor->donors->items[below(editor, editor->donors->count)];
}

// `old` is a part of the mutant, and `new` may be.
static bool replace(struct editor *editor, struct bytes old, struct bytes new)
{
    struct mutant *mutant = editor->mutant;
    size_t at = (size_t)(old.data - mutant->data);
    if (mutant->size - old.size + new.size > mutant->room) {
        return false;
    }
    void *copy = memory_copy(new.data, new.size);
    memmove(mutant->data + at + new.size, old.data + old.size, mutant->size - at - old.size);
    memcpy(mutant->data + at, copy, new.size);
    free(copy);
    mutant->size += new.size - old.size;
    return true;
}

static bool replace_by_word(struct editor *editor, struct bytes old, const char *words)
{
    size_t count = 1;
    for (const char *at = words; *at; at++) {
        count += *at == ' ';
    }
    struct word word = words_at(words, (int)below(editor, count));
    return replace(editor, old, (struct bytes){(const uint8_t *)word.text, strlen(word.text)});
}

// Where one of the occurrences begins, each as likely as the next; or the size of the text.
static size_t find_any(struct editor *editor, struct bytes text, const void *wanted, size_t size)
{
    size_t chosen = text.size, seen = 0;
    for (const uint8_t *at = text.data;
         (at = memmem(at, (size_t)(text.data + text.size - at), wanted, size)); at++) {
        chosen = below(editor, ++seen) == 0 ? (size_t)(at - text.data) : chosen;
    }
    return chosen;
}

static bool is_one_of(uint8_t byte, const char *set)
{
    return byte && strchr(set, byte);
}

// A run of `set`, around `at`.
static struct bytes run_at(struct bytes text, size_t at, const char *set)
{
    size_t from = at, to = at;
    while (from > 0 && is_one_of(text.data[from - 1], set)) {
        from--;
    }
    while (to < text.size && is_one_of(text.data[to], set)) {
        to++;
    }
    return between(text, from, to);
}

static bool change_number(struct editor *editor)
{
    struct bytes text = editor->text;
    size_t chosen = text.size, seen = 0;
    for (size_t at = 1; at < text.size; at++) {
        if (isdigit(text.data[at]) && is_one_of(text.data[at - 1], " :,[-\"/") &&
            below(editor, ++seen) == 0) {
            chosen = at;
        }
    }
    return seen > 0 && replace_by_word(editor, run_at(text, chosen, "0123456789.e-"), ODD_NUMBERS);
}

// The rest of a JSON value or member: up to the comma or bracket that ends it.
static struct bytes item_from(struct bytes text, size_t from)
{
    size_t to = from = MIN(from, text.size);
    for (int depth = 0; to < text.size && text.data[to] != '\n'; to++) {
        if (depth == 0 && is_one_of(text.data[to], ",]}")) {
            break;
        }
        depth += is_one_of(text.data[to], "[{") - is_one_of(text.data[to], "]}");
    }
    return between(text, from, to);
}

// A key with its quotes and colon; empty if there is none.
static struct bytes any_key(struct editor *editor)
{
    struct bytes text = editor->text;
    size_t end = find_any(editor, text, "\":", 2);
    const uint8_t *start = end < text.size ? memrchr(text.data, '"', end) : NULL;
    return start ? between(text, (size_t)(start - text.data), end + 2) : between(text, 0, 0);
}

static struct bytes value_after(struct bytes text, struct bytes key)
{
    return item_from(text, (size_t)(key.data - text.data) + key.size);
}

// Gives a key the value that it has in a donor, or the neighbour.
static bool borrow_member(struct editor *editor)
{
    struct bytes key = any_key(editor), own = value_after(editor->text, key);
    for (int attempt = 0; key.size > 0 && attempt < 20; attempt++) {
        struct bytes donor = any_donor(editor);
        size_t at = find_any(editor, donor, key.data, key.size);
        if (at == donor.size) {
            continue;
        }
        struct bytes value = item_from(donor, at + key.size);
        size_t end = (size_t)(value.data - donor.data) + value.size;
        if (end == donor.size || donor.data[end] != ',' || below(editor, 2)) {
            return replace(editor, own, value);
        }
        return replace(editor, between(own, own.size, own.size),
                       between(donor, end, end + 1 + item_from(donor, end + 1).size));
    }
    return false;
}

static bool spoil_value(struct editor *editor)
{
    struct bytes key = any_key(editor), value = value_after(editor->text, key);
    return key.size > 0 &&
           (below(editor, 2) ? replace_by_word(editor, value, ODD_VALUES)
                             : replace(editor, value, value_after(editor->text, any_key(editor))));
}

static bool drop_or_repeat_item(struct editor *editor)
{
    struct bytes text = editor->text;
    size_t comma = find_any(editor, text, ",", 1);
    if (comma == text.size) {
        return false;
    }
    struct bytes item = between(text, comma, comma + 1 + item_from(text, comma + 1).size);
    struct bytes nothing = between(item, 0, 0);
    return below(editor, 3) ? replace(editor, item, nothing) : replace(editor, nothing, item);
}

// From just after a `before` up to an `after`.
static struct bytes any_stretch(struct editor *editor, struct bytes text, const char *before,
                                char after)
{
    size_t from = find_any(editor, text, before, strlen(before)) + strlen(before);
    from = MIN(from, text.size);
    const uint8_t *end = memchr(text.data + from, after, text.size - from);
    return between(text, from, end ? (size_t)(end - text.data) + 1 : from);
}

// Names then refer to the wrong thing, or to themselves.
static bool swap_name(struct editor *editor)
{
    const char *before = below(editor, 2) ? ":\"" : "=\"";
    struct bytes old = any_stretch(editor, editor->text, before, '"');
    struct bytes source = below(editor, 3) ? editor->text : any_donor(editor);
    return old.size > 0 && replace(editor, old, any_stretch(editor, source, before, '"'));
}

static bool change_line(struct editor *editor)
{
    struct bytes line = any_stretch(editor, editor->text, "\n", '\n');
    struct bytes nothing = between(line, 0, 0);
    struct bytes source = below(editor, 2) ? editor->text : any_donor(editor);
    return line.size > 0 &&
           (below(editor, 3) ? replace(editor, nothing, any_stretch(editor, source, "\n", '\n'))
                             : replace(editor, line, nothing));
}

static bool change_bytes(struct editor *editor)
{
    // Small counts, the ends of integers, and floats and the top halves of doubles of every kind.
    static const uint32_t words[] = {
        0,          1,          2,          3,          4,          16,         255,
        0xffff,     0x7fffffff, 0x80000000, 0xffffffff, 0x3f800000, 0xbf800000, 0x7f7fffff,
        0xff7fffff, 0x7f800000, 0x7fc00000, 0x00800000, 0x4e6e6b28, 0x7fefffff, 0x00100000};
    struct mutant *mutant = editor->mutant;
    size_t kind = below(editor, 16), at = below(editor, mutant->size);
    if (kind == 0 || mutant->size < 4) {
        mutant->size = at;
    } else if (kind < 5) {
        mutant->data[at] ^= (uint8_t)(1 << below(editor, 8));
    } else {
        at = MIN(kind < 8 ? at : at / 4 * 4, mutant->size - 4);
        memcpy(mutant->data + at, &words[below(editor, COUNT_OF(words))], 4);
    }
    return true;
}

void mutate(struct mutant *mutant, const input_list *donors, uint32_t seed)
{
    static bool (*const changes[])(struct editor *) = {
        change_number, change_number, change_number, change_number,       borrow_member,
        borrow_member, borrow_member, spoil_value,   drop_or_repeat_item, swap_name,
        change_line,   change_line,   change_bytes};
    uint32_t mixed = seed * 2654435761u;
    struct editor editor = {
        .mutant = mutant,
        .text = {mutant->data, mutant->size},
        .donors = donors,
        .random = {0x330e, (unsigned short)(mixed >> 16), (unsigned short)mixed}};
    // A block that begins in binary has no text whose size could change.
    bool binary = memchr(mutant->data, 0, MIN(mutant->size, 8));
    for (int attempt = 0; !binary && attempt < 8; attempt++) {
        if (changes[below(&editor, COUNT_OF(changes))](&editor)) {
            return;
        }
    }
    change_bytes(&editor);
}
