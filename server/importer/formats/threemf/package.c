#include "importer/formats/threemf/package.h"

#include <expat.h>
#include <zip.h>

#include "importer/bake/files.h"
#include "proto/limits.h"

enum { CHUNK_BYTES = 1 << 16 };

struct package {
    zip_t *zip;
    uint64_t inflated;
    uint8_t chunk[CHUNK_BYTES];
};

struct package *package_open(struct bytes file, struct error *err)
{
    zip_source_t *source = zip_source_buffer_create(file.data, file.size, 0, NULL);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    if (!zip) {
        zip_source_free(source);
        error_set(err, ERROR_BAD_MODEL,
                  scan_starts(file, "PK") ? "the file is cut short or damaged"
                                          : "the file is not a 3MF, which is a zip archive");
        return NULL;
    }
    struct package *package = memory_zeroed(1, sizeof *package);
    package->zip = zip;
    return package;
}

void package_close(struct package *package)
{
    zip_discard(package->zip);
    free(package);
}

// Negative if it is absent.
static int64_t locate(struct package *package, const char *path)
{
    path += path[0] == '/';
    char *decoded = files_decode_uri(path);
    int64_t index = zip_name_locate(package->zip, path, ZIP_FL_NOCASE);
    index = index >= 0 ? index : zip_name_locate(package->zip, decoded, ZIP_FL_NOCASE);
    free(decoded);
    return index;
}

bool package_has(struct package *package, const char *path)
{
    return locate(package, path) >= 0;
}

// The last chunk is empty.
static bool inflate_member(struct package *package, const char *path,
                           bool (*take)(void *context, struct bytes chunk), void *context,
                           struct error *err)
{
    zip_stat_t info;
    int64_t index = locate(package, path);
    if (index < 0 || zip_stat_index(package->zip, index, 0, &info) != 0) {
        return error_fail(err, ERROR_BAD_MODEL, "the archive lacks '%.100s'", path);
    }
    if (info.size > ((uint64_t)LIMIT_3MF_MB << 20) - package->inflated) {
        return error_fail(err, ERROR_BAD_MODEL, "a 3MF file may unpack to %d MB", LIMIT_3MF_MB);
    }
    package->inflated += info.size;
    zip_file_t *member = zip_fopen_index(package->zip, index, 0);
    bool ok = true;
    for (int64_t size = 1; ok && size > 0; info.size -= size) {
        size = member ? zip_fread(member, package->chunk, CHUNK_BYTES) : -1;
        ok = size >= 0 && (uint64_t)size <= info.size
                 ? take(context, (struct bytes){package->chunk, size})
                 : error_fail(err, ERROR_BAD_MODEL, "'%.100s' is damaged in the archive", path);
    }
    if (member) {
        zip_fclose(member);
    }
    return ok;
}

static bool append_chunk(void *buffer, struct bytes chunk)
{
    scan_append(buffer, chunk);
    return true;
}

bool package_read(struct package *package, const char *path, struct scan_buffer *out,
                  struct error *err)
{
    return inflate_member(package, path, append_chunk, out, err);
}

struct parse {
    XML_Parser parser;
    const char *path;
    bool (*visit)(void *context, const struct package_element *element);
    void *context;
    struct error *err;
};

static void on_start(void *context, const char *name, const char **attributes)
{
    struct parse *parse = context;
    const char *gap = strrchr(name, ' ');
    struct package_element element = {.space = {(const uint8_t *)name, gap ? gap - name : 0},
                                      .name = gap ? gap + 1 : name,
                                      .attributes = attributes};
    if (!parse->visit(parse->context, &element)) {
        XML_StopParser(parse->parser, XML_FALSE);
    }
}

static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int declares)
{
    (void)name, (void)system, (void)public, (void)declares;
    struct parse *parse = context;
    error_set(parse->err, ERROR_BAD_MODEL, "3MF allows no DOCTYPE");
    XML_StopParser(parse->parser, XML_FALSE);
}

static bool parse_chunk(void *context, struct bytes chunk)
{
    struct parse *parse = context;
    if (XML_Parse(parse->parser, (const char *)chunk.data, (int)chunk.size, chunk.size == 0)) {
        return true;
    }
    enum XML_Error code = XML_GetErrorCode(parse->parser);
    if (code != XML_ERROR_ABORTED) {
        error_set(parse->err, ERROR_BAD_MODEL, "the XML is damaged or cut short: %s",
                  XML_ErrorString(code));
    }
    return error_fail_in(parse->err, "%.100s, line %lu", parse->path,
                         XML_GetCurrentLineNumber(parse->parser));
}

bool package_parse(struct package *package, const char *path,
                   bool (*visit)(void *context, const struct package_element *element),
                   void *context, struct error *err)
{
    struct parse parse = {XML_ParserCreateNS(NULL, ' '), path, visit, context, err};
    XML_SetUserData(parse.parser, &parse);
    XML_SetStartElementHandler(parse.parser, on_start);
    XML_SetStartDoctypeDeclHandler(parse.parser, on_doctype);
    bool ok = inflate_member(package, path, parse_chunk, &parse, err);
    XML_ParserFree(parse.parser);
    return ok;
}

const char *package_attribute(const struct package_element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2) {
        if (pair[0][0] == name[0] && strcmp(pair[0], name) == 0) {
            return pair[1];
        }
    }
    return NULL;
}
