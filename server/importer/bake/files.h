// The files of a bundle, found by the names that a model calls them. Nothing else is ever opened.
#pragma once
#include "common/model/bundle.h"
#include "core/base/error.h"
#include "importer/bake/places.h"

struct files {
    struct bundle_file model;
    ARRAY(struct bundle_file) others; // With tidied names, which are owned.
    ARRAY(const struct bundle_file *) by_name;
    bool is_a_part; // The model is one of the others: a robot's mesh.
    bool has_own;   // And has side files that are named MODEL/NAME.
    bool no_textures;
    struct bytes variant; // The name of a glTF's, or at NULL.
    int mesh_up_axis;     // Of a robot's meshes: enum model_axis, or -1 if it was not given.
};

// Borrows `bundle`.
bool files_init(struct files *files, struct bytes bundle, struct error *err);
void files_finish(struct files *files);

// The file of the name that `model.references` gives. For clients that do not ask, and name files
// by where they lie, it then tries the reference's places.
// `referrer` is the side file in which the reference stands, or NULL for the model itself.
const struct bundle_file *files_find(const struct files *files, const struct bundle_file *referrer,
                                     struct bytes reference);

// The same for a reference in the model that may be percent-encoded.
const struct bundle_file *files_find_uri(const struct files *files, const char *uri);

// The file with the longest name that the reference ends in. Robots keep meshes of one base name in
// several folders, so nothing less will do.
const struct bundle_file *files_find_ending(const struct files *files, const char *reference);

// Those of a model that is itself a side file: the ones named MODEL/NAME, or else the rest. It
// borrows from `files`, and needs no finishing.
struct files files_of_side_model(const struct files *files, const struct bundle_file *model);

// Undoes percent-encoding. The caller frees the result.
char *files_decode_uri(const char *uri);

// Why a reference that has no file has none, to follow its name in a message.
const char *files_absence(const char *reference);

// In either case. `extension` has its dot.
bool files_has_extension(const char *name, const char *extension);
