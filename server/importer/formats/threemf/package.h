// The zip archive of a 3MF file. Its members are named by their paths, in any letter case.
#pragma once
#include "core/base/error.h"
#include "importer/bake/scan.h"

struct package;

// Borrows `file`. Returns NULL on failure.
struct package *package_open(struct bytes file, struct error *err);
void package_close(struct package *package);

bool package_has(struct package *package, const char *path);
bool package_read(struct package *package, const char *path, struct scan_buffer *out,
                  struct error *err);

struct package_element {
    struct bytes space;      // The URI of its namespace.
    const char *name;        // Without a prefix.
    const char **attributes; // Names and values in turn, then NULL.
};

// Visits each element of an XML member as it is inflated, until a visit fails and has set `err`.
bool package_parse(struct package *package, const char *path,
                   bool (*visit)(void *context, const struct package_element *element),
                   void *context, struct error *err);

// NULL if it is absent. One in a namespace is named "URI NAME".
const char *package_attribute(const struct package_element *element, const char *name);
