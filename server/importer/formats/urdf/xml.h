// An XML file as a tree of elements and their attributes. Text between tags is dropped.
#pragma once
#include "core/base/error.h"
#include "core/base/memory.h"

struct xml_element {
    char *name;
    char **attributes; // Names and values in turn, then NULL.
    unsigned long line;
    struct xml_element *parent, *child, *last_child, *next;
};

// Returns the root, or NULL.
struct xml_element *xml_parse(struct bytes file, struct error *err);
void xml_destroy(struct xml_element *root);

// These accept NULL, and return it for what is absent.
const char *xml_attribute(const struct xml_element *element, const char *name);
const struct xml_element *xml_child(const struct xml_element *element, const char *name);
const struct xml_element *xml_next(const struct xml_element *element); // Of the same name.

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that is being declared.
#define XML_EACH(parent, name, item) \
    for (const struct xml_element *item = xml_child(parent, name); item; item = xml_next(item))
// NOLINTEND(bugprone-macro-parentheses)

// Reads `count` numbers that are no larger than `most`. An absent attribute leaves `out` alone.
bool xml_numbers(const struct xml_element *element, const char *name, int count, double most,
                 double *out, struct error *err);

// Fails with the element's line, as an expression that is false.
#define xml_fail(element, err, ...)                                                                \
    (error_set(err, ERROR_BAD_MODEL, __VA_ARGS__), error_prefix(err, "line %lu", (element)->line), \
     false)
