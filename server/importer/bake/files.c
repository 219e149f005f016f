#include "importer/bake/files.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/model/model.h"
#include "importer/bake/scan.h"

// In UTF-8, for the caller to free().
static char *tidy(struct bytes name)
{
    char *text = scan_copy(name), *tidied = places_tidy(scan_from(text));
    free(text);
    return tidied;
}

// Without regard to case, and then in the order of the bundle.
static int compare_names(const void *a, const void *b)
{
    const struct bundle_file *const *first = a, *const *second = b;
    int order = strcasecmp((*first)->name, (*second)->name);
    return order ? order : ORDER_OF(*first, *second);
}

bool files_init(struct files *files, struct bytes bundle, struct error *err)
{
    *files = (struct files){.mesh_up_axis = -1};
    bool has_model = bundle_next(&bundle, &files->model);
    for (struct bundle_file file; has_model && bundle_next(&bundle, &file);) {
        if (strcmp(file.name, BUNDLE_NO_TEXTURES) == 0) {
            files->no_textures = true;
        } else if (strcmp(file.name, BUNDLE_VARIANT) == 0) {
            files->variant = file.data;
        } else if (strcmp(file.name, BUNDLE_MESHES_Y_UP) == 0) {
            files->mesh_up_axis = MODEL_AXIS_Y;
        } else if (strcmp(file.name, BUNDLE_MESHES_Z_UP) == 0) {
            files->mesh_up_axis = MODEL_AXIS_Z;
        } else {
            file.name = tidy(scan_from(file.name));
            ARRAY_PUSH(files->others, file);
        }
    }
    ARRAY_EACH (files->others, file) {
        ARRAY_PUSH(files->by_name, file);
    }
    ARRAY_SORT(files->by_name, compare_names);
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
    free(files->by_name.items);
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

// Where `name` would go in `by_name`.
static size_t lower_bound(const struct files *files, const char *name)
{
    size_t at = 0;
    for (size_t end = files->by_name.count; at < end;) {
        size_t middle = (at + end) / 2;
        if (strcasecmp(files->by_name.items[middle]->name, name) < 0) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    return at;
}

// Or failing that, of this name in other letter case.
static const struct bundle_file *named(const struct files *files, const char *name)
{
    const struct bundle_file *alike = NULL;
    for (size_t at = lower_bound(files, name);
         at < files->by_name.count && strcasecmp(files->by_name.items[at]->name, name) == 0; at++) {
        if (strcmp(files->by_name.items[at]->name, name) == 0) {
            return files->by_name.items[at];
        }
        alike = alike ? alike : files->by_name.items[at];
    }
    return alike;
}

static struct bytes folder_of(const char *name)
{
    const char *slash = strrchr(name, '/');
    return (struct bytes){(const uint8_t *)name, slash ? slash - name : 0};
}

// `folder` has no closing slash, or is empty.
static const struct bundle_file *find_in(const struct files *files, struct bytes folder,
                                         const char *place)
{
    char *name = memory_zeroed(folder.size + strlen(place) + 2, 1);
    char *end = stpcpy(mempcpy(name, folder.data, folder.size), folder.size > 0 ? "/" : "");
    stpcpy(end, place);
    const struct bundle_file *file = named(files, name);
    // A client that names files by where they lie has taken out each "FOLDER/../".
    while (!file && !files->has_own && end > name && strncmp(place, "../", 3) == 0) {
        end[-1] = '\0';
        end = name + (places_base_name(name) - name);
        stpcpy(end, place += 3);
        file = strncmp(place, "../", 3) == 0 && end > name ? NULL : named(files, name);
    }
    free(name);
    return file;
}

const struct bundle_file *files_find(const struct files *files, const struct bundle_file *referrer,
                                     struct bytes reference)
{
    const struct bytes top = scan_from("");
    struct bytes home = files->has_own     ? scan_from(files->model.name)
                        : files->is_a_part ? folder_of(files->model.name)
                                           : top;
    const struct bytes folders[] = {referrer ? folder_of(referrer->name) : home, home,
                                    files->has_own ? home : top};
    char *wanted = tidy(reference);
    const struct bundle_file *found = find_in(files, folders[0], wanted);
    struct places places = {0};
    if (!found) {
        places_add(&places, wanted, files->model.name);
    }
    for (size_t i = 0; !found && i < places.count * COUNT_OF(folders); i++) {
        found = find_in(files, folders[i % COUNT_OF(folders)], places.items[i / COUNT_OF(folders)]);
    }
    places_finish(&places);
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

struct files files_of_side_model(const struct files *files, const struct bundle_file *model)
{
    size_t size = strlen(model->name);
    char *prefix = memcpy(memory_zeroed(size + 2, 1), model->name, size);
    prefix[size] = '/';
    size_t at = lower_bound(files, prefix);
    struct files own = *files;
    own.model = *model;
    own.mesh_up_axis = -1;
    own.is_a_part = true;
    own.has_own = at < files->by_name.count &&
                  strncasecmp(files->by_name.items[at]->name, prefix, size + 1) == 0;
    free(prefix);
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
