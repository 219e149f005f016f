// Bakes a bundle, with the reader that the model's extension calls for.
#pragma once
#include "common/model/builder.h"
#include "importer/bake/files.h"
#include "importer/bake/images.h"
#include "importer/bake/references.h"

// What every reader works with.
struct import {
    struct files files;
    struct builder *builder;
    struct images images;
    struct error *err;
};

// Starts a warning about a feature of the format that is ignored.
#define IMPORT_WITHOUT "the model is drawn without "

#define IMPORT_THIN_FACES "faces with fewer than three corners are left out"

// Says what is wrong with the model, as an expression that is false.
#define import_fail(import, ...) error_fail((import)->err, ERROR_BAD_MODEL, __VA_ARGS__)

// Returns the baked model, for the caller to free(), or NULL.
struct model *import_bundle(struct bytes bundle, struct error *err);

// The same for files, which it borrows.
struct model *import_files(struct files files, struct error *err);

// Returns what each file of the bundle names, as JSON for the caller to free(); at NULL on failure.
// A damaged file is no failure: importing it will say what is wrong.
struct bytes import_references(struct bytes bundle, struct error *err);
