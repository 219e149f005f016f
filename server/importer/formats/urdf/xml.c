#include "importer/formats/urdf/xml.h"

#include <ctype.h>
#include <expat.h>
#include <iconv.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "importer/bake/scan.h"

enum { MOST_DEPTH = 64, MOST_ELEMENTS = 1 << 21 };

struct reader {
    XML_Parser parser;
    struct xml_element *root, *open;
    unsigned long skipped_lines;
    int depth, count;
    const char *refusal;
};

static void refuse(struct reader *reader, const char *why)
{
    reader->refusal = why;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct reader *reader = context;
    size_t count = 0;
    while (attributes[count]) {
        count++;
    }
    struct xml_element *element = memory_zeroed(1, sizeof *element), *parent = reader->open;
    element->name = memory_copy_text(name);
    element->attributes = memory_zeroed(count + 1, sizeof *element->attributes);
    for (size_t i = 0; i < count; i++) {
        element->attributes[i] = memory_copy_text(attributes[i]);
    }
    element->line = reader->skipped_lines + XML_GetCurrentLineNumber(reader->parser);
    element->parent = parent;
    if (parent) {
        *(parent->last_child ? &parent->last_child->next : &parent->child) = element;
        parent->last_child = element;
    } else {
        reader->root = element;
    }
    reader->open = element;
    if (++reader->depth > MOST_DEPTH) {
        refuse(reader, "its elements nest more than 64 deep");
    } else if (++reader->count > MOST_ELEMENTS) {
        refuse(reader, "it has more than two million elements");
    }
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct reader *reader = context;
    reader->open = reader->open->parent;
    reader->depth--;
}

static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int declares)
{
    (void)name;
    (void)system;
    (void)public;
    if (declares) {
        refuse(context, "entities and other declarations in a DOCTYPE are not read");
    }
}

// expat knows UTF-8, UTF-16 and Latin-1 itself. This adds the other declared encodings of one byte
// a character, such as windows-1252.
static int on_encoding(void *context, const char *name, XML_Encoding *encoding)
{
    (void)context;
    iconv_t converter = iconv_open("WCHAR_T", name);
    if ((intptr_t)converter == -1) {
        return XML_STATUS_ERROR;
    }
    for (int code = 0; code < 256; code++) {
        char byte = (char)code, *from = &byte;
        wchar_t character = 0;
        char *to = (char *)&character;
        bool known = iconv(converter, &from, &(size_t){1}, &to, &(size_t){sizeof character}) == 0;
        encoding->map[code] = known ? (int)character : -1;
    }
    iconv_close(converter);
    return XML_STATUS_OK;
}

// Programs in C may write a string's closing NUL too.
static bool is_padded(const struct reader *reader, struct bytes text)
{
    size_t at = (size_t)XML_GetCurrentByteIndex(reader->parser);
    return reader->root && !reader->open && at < text.size && text.data[at] == 0 &&
           XML_GetErrorCode(reader->parser) == XML_ERROR_INVALID_TOKEN;
}

static void describe_fault(const struct reader *reader, struct bytes text, struct error *err)
{
    enum XML_Error code = XML_GetErrorCode(reader->parser);
    size_t at = (size_t)XML_GetCurrentByteIndex(reader->parser);
    if (reader->refusal) {
        error_set(err, ERROR_BAD_MODEL, "%s", reader->refusal);
    } else if (code == XML_ERROR_UNKNOWN_ENCODING || code == XML_ERROR_INCORRECT_ENCODING ||
               (code == XML_ERROR_INVALID_TOKEN && at < text.size && text.data[at] >= 0x80)) {
        error_set(
            err, ERROR_BAD_MODEL,
            "the text is not in the encoding that it declares, which by default is UTF-8; save it "
            "as UTF-8, and declare no other");
    } else {
        error_set(err, ERROR_BAD_MODEL, "it is not XML, or is cut short: %s",
                  XML_ErrorString(code));
    }
    error_prefix(err, "line %lu", reader->skipped_lines + XML_GetCurrentLineNumber(reader->parser));
}

struct xml_element *xml_parse(struct bytes file, struct error *err)
{
    struct reader reader = {.parser = XML_ParserCreate(NULL)};
    if (!reader.parser) {
        error_set(err, ERROR_LIMIT_EXCEEDED, "no memory is left for reading XML");
        return NULL;
    }
    // A blank line before the declaration breaks XML's rules, but other readers let it pass.
    for (; file.size > 0 && isspace(file.data[0]); file = scan_skip(file, 1)) {
        reader.skipped_lines += file.data[0] == '\n';
    }
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    XML_SetUnknownEncodingHandler(reader.parser, on_encoding, NULL);
    int size = (int)MIN(file.size, INT_MAX);
    if (XML_Parse(reader.parser, (const char *)file.data, size, XML_TRUE) != XML_STATUS_OK &&
        !is_padded(&reader, file)) {
        describe_fault(&reader, file, err);
        xml_destroy(reader.root);
        reader.root = NULL;
    }
    XML_ParserFree(reader.parser);
    return reader.root;
}

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth.
void xml_destroy(struct xml_element *root)
{
    while (root) {
        struct xml_element *next = root->next;
        xml_destroy(root->child);
        for (char **text = root->attributes; *text; text++) {
            free(*text);
        }
        free(root->attributes);
        free(root->name);
        free(root);
        root = next;
    }
}

const char *xml_attribute(const struct xml_element *element, const char *name)
{
    for (char **pair = element ? element->attributes : NULL; pair && *pair; pair += 2) {
        if (strcmp(pair[0], name) == 0) {
            return pair[1];
        }
    }
    return NULL;
}

static const struct xml_element *first_named(const struct xml_element *element, const char *name)
{
    while (element && strcmp(element->name, name) != 0) {
        element = element->next;
    }
    return element;
}

const struct xml_element *xml_child(const struct xml_element *element, const char *name)
{
    return element ? first_named(element->child, name) : NULL;
}

const struct xml_element *xml_next(const struct xml_element *element)
{
    return element ? first_named(element->next, element->name) : NULL;
}

bool xml_numbers(const struct xml_element *element, const char *name, int count, double most,
                 double *out, struct error *err)
{
    const char *text = xml_attribute(element, name);
    if (!element || !text) {
        return true;
    }
    struct bytes rest = scan_from(text);
    bool ok = true, small = true;
    for (int i = 0; ok && i < count; i++) {
        struct bytes word = scan_word(&rest);
        word.size -= word.size > 1 && word.data[word.size - 1] == ','; // As in "1, 2, 3".
        ok = scan_number(word, &out[i]);
        small &= !ok || fabs(out[i]) <= most;
    }
    if (!ok || scan_word(&rest).size > 0) {
        return xml_fail(element, err, "the '%s' of <%s> must be %d number%s, not '%.80s'", name,
                        element->name, count, count > 1 ? "s" : "", text);
    }
    return small || xml_fail(element, err, "the '%s' of <%s> must be within %g, not '%.80s'", name,
                             element->name, most, text);
}
