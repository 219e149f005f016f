#include "importer/bake/files.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/model/model.h"
#include "importer/bake/scan.h"

// Returns the name with single forward slashes and no "./", for the caller to free().
static char *tidy(struct bytes name)
{
    name = scan_trim(name);
    if (name.size > 1 && name.data[0] == '"' && name.data[name.size - 1] == '"') {
        name = (struct bytes){name.data + 1, name.size - 2};
    }
    char *text = scan_copy(name), *end = text;
    for (const char *at = text; *at;) {
        size_t size = strcspn(at, "/\\");
        bool more = at[size] != '\0';
        if (size > 1 || (size == 1 && *at != '.')) {
            memmove(end, at, size);
            end += size;
            if (more) {
                *end++ = '/';
            }
        }
        at += size + more;
    }
    *end = '\0';
    return text;
}

bool files_init(struct files *files, struct bytes bundle, struct error *err)
{
    *files = (struct files){.mesh_up_axis = -1};
    bool has_model = bundle_next(&bundle, &files->model);
    for (struct bundle_file file; has_model && bundle_next(&bundle, &file);) {
        if (strcmp(file.name, BUNDLE_NO_TEXTURES) == 0) {
            files->no_textures = true;
        } else if (strcmp(file.name, BUNDLE_MESHES_Y_UP) == 0) {
            files->mesh_up_axis = MODEL_AXIS_Y;
        } else if (strcmp(file.name, BUNDLE_MESHES_Z_UP) == 0) {
            files->mesh_up_axis = MODEL_AXIS_Z;
        } else {
            file.name = tidy(scan_from(file.name));
            ARRAY_PUSH(files->others, file);
        }
    }
    if (!has_model || bundle.size > 0) {
        return error_fail(err, ERROR_BAD_MODEL, "the input is not a whole bundle of files");
    }
    return true;
}

void files_finish(struct files *files)
{
    ARRAY_EACH (files->others, file) {
        free((char *)file->name);
    }
    free(files->others.items);
}

const char *files_base_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

bool files_has_extension(const char *name, const char *extension)
{
    const char *own = strrchr(name, '.');
    return own && strcasecmp(own, extension) == 0;
}

const char *files_absence(const char *reference)
{
    bool leaves = strstr(reference, "..") || strchr(reference, ':') || *reference == '/';
    return leaves ? "is missing, or lies outside the model's folder, package and texture folders"
                  : "is missing";
}

// Higher is better, and 0 is no match.
static int likeness(const char *name, struct bytes folder, const char *wanted)
{
    if (folder.size > 0 && strncmp(name, (const char *)folder.data, folder.size) == 0 &&
        strcmp(name + folder.size, wanted) == 0) {
        return 4;
    }
    if (strcasecmp(name, wanted) == 0) {
        return strcmp(name, wanted) == 0 ? 3 : 2;
    }
    return strcasecmp(files_base_name(name), files_base_name(wanted)) == 0;
}

const struct bundle_file *files_find(const struct files *files, const struct bundle_file *referrer,
                                     struct bytes reference)
{
    const char *name = referrer ? referrer->name : "";
    struct bytes folder = {(const uint8_t *)name, files_base_name(name) - name};
    char *wanted = tidy(reference);
    const struct bundle_file *found = NULL;
    int best = 0;
    for (size_t i = 0; i < files->others.count; i++) {
        const struct bundle_file *file = &files->others.items[i];
        int score = likeness(file->name, folder, wanted);
        if (score > best) {
            best = score;
            found = file;
        }
    }
    free(wanted);
    return found;
}

const struct bundle_file *files_find_ending(const struct files *files, const char *reference)
{
    char *wanted = tidy(scan_from(reference));
    const struct bundle_file *found = NULL;
    size_t size = strlen(wanted), best = 0;
    ARRAY_EACH (files->others, file) {
        size_t own = strlen(file->name);
        if (own > best && own <= size && strcmp(wanted + size - own, file->name) == 0 &&
            (own == size || wanted[size - own - 1] == '/')) {
            best = own;
            found = file;
        }
    }
    free(wanted);
    return found;
}

static void take(struct files *files, const struct bundle_file *file, size_t skip)
{
    ARRAY_PUSH(files->others,
               (struct bundle_file){memory_copy_text(file->name + skip), file->data});
}

struct files files_of_side_model(const struct files *files, const struct bundle_file *model)
{
    struct files own = {.model = *model, .no_textures = files->no_textures, .mesh_up_axis = -1};
    size_t whole = strlen(model->name),
           folder = (size_t)(files_base_name(model->name) - model->name);
    ARRAY_EACH (files->others, file) {
        if (strncmp(file->name, model->name, whole) == 0 && file->name[whole] == '/') {
            take(&own, file, whole + 1);
        }
    }
    for (size_t i = own.others.count > 0 ? files->others.count : 0; i < files->others.count; i++) {
        const struct bundle_file *file = &files->others.items[i];
        size_t skip = strncmp(file->name, model->name, folder) == 0 ? folder : 0;
        // A folder with a dot in its name may be another model, whose files these then are.
        if (file->name + skip + strcspn(file->name + skip, ".") >= files_base_name(file->name)) {
            take(&own, file, skip);
        }
    }
    return own;
}

char *files_decode_uri(const char *uri)
{
    char *name = memory_zeroed(strlen(uri) + 1, 1), *end = name;
    for (const char *at = uri; *at; at++, end++) {
        *end = *at;
        if (*at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            *end = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
    }
    return name;
}

const struct bundle_file *files_find_uri(const struct files *files, const char *uri)
{
    char *name = files_decode_uri(uri);
    const struct bundle_file *file = files_find(files, NULL, scan_from(name));
    free(name);
    return file ? file : files_find(files, NULL, scan_from(uri));
}
