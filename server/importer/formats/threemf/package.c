#include "importer/formats/threemf/package.h"

#include <expat.h>
#include <unzip.h>

#include "importer/bake/files.h"
#include "proto/limits.h"

enum { CHUNK_BYTES = 1 << 16, ANY_CASE = 2 };

struct package {
    unzFile zip;
    struct bytes file;
    size_t position;
    uint64_t inflated;
    uint8_t chunk[CHUNK_BYTES];
};

static void *stream_open(void *package, const void *name, int mode)
{
    (void)name, (void)mode;
    return package;
}

static uLong stream_read(void *context, void *stream, void *out, uLong size)
{
    (void)stream;
    struct package *package = context;
    size = MIN(size, package->file.size - package->position);
    memcpy(out, package->file.data + package->position, size);
    package->position += size;
    return size;
}

static ZPOS64_T stream_tell(void *package, void *stream)
{
    (void)stream;
    return ((struct package *)package)->position;
}

static long stream_seek(void *context, void *stream, ZPOS64_T offset, int origin)
{
    (void)stream;
    struct package *package = context;
    offset += origin == ZLIB_FILEFUNC_SEEK_CUR   ? package->position
              : origin == ZLIB_FILEFUNC_SEEK_END ? package->file.size
                                                 : 0;
    if (offset > package->file.size) {
        return -1;
    }
    package->position = offset;
    return 0;
}

static int stream_succeed(void *package, void *stream)
{
    (void)package, (void)stream;
    return 0;
}

struct package *package_open(struct bytes file, struct error *err)
{
    struct package *package = memory_zeroed(1, sizeof *package);
    package->file = file;
    package->zip = unzOpen2_64("", &(zlib_filefunc64_def){.zopen64_file = stream_open,
                                                          .zread_file = stream_read,
                                                          .ztell64_file = stream_tell,
                                                          .zseek64_file = stream_seek,
                                                          .zclose_file = stream_succeed,
                                                          .zerror_file = stream_succeed,
                                                          .opaque = package});
    if (!package->zip) {
        error_set(err, ERROR_BAD_MODEL,
                  scan_starts(file, "PK") ? "the file is cut short or damaged"
                                          : "the file is not a 3MF, which is a zip archive");
        free(package);
        return NULL;
    }
    return package;
}

void package_close(struct package *package)
{
    unzClose(package->zip);
    free(package);
}

// This also makes it the archive's current member.
bool package_has(struct package *package, const char *path)
{
    path += path[0] == '/';
    char *decoded = files_decode_uri(path);
    bool found = unzLocateFile(package->zip, path, ANY_CASE) == UNZ_OK ||
                 unzLocateFile(package->zip, decoded, ANY_CASE) == UNZ_OK;
    free(decoded);
    return found;
}

// The last chunk is empty.
static bool inflate_member(struct package *package, const char *path,
                           bool (*take)(void *context, struct bytes chunk), void *context,
                           struct error *err)
{
    unz_file_info64 info;
    if (!package_has(package, path) ||
        unzGetCurrentFileInfo64(package->zip, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK) {
        return error_fail(err, ERROR_BAD_MODEL, "the archive lacks '%.100s'", path);
    }
    if (info.uncompressed_size > ((uint64_t)LIMIT_3MF_MB << 20) - package->inflated) {
        return error_fail(err, ERROR_BAD_MODEL, "a 3MF file may unpack to %d MB", LIMIT_3MF_MB);
    }
    package->inflated += info.uncompressed_size;
    int size = unzOpenCurrentFile(package->zip) == UNZ_OK ? 1 : -1;
    while (size > 0 && (size = unzReadCurrentFile(package->zip, package->chunk, CHUNK_BYTES)) > 0) {
        if (!take(context, (struct bytes){package->chunk, size})) {
            return false;
        }
    }
    if (unzCloseCurrentFile(package->zip) != UNZ_OK || size < 0) {
        return error_fail(err, ERROR_BAD_MODEL, "'%.100s' is damaged in the archive", path);
    }
    return take(context, (struct bytes){package->chunk, 0});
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
