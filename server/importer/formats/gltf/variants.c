// KHR_materials_variants: named sets of materials, of which an import may choose one.
#include <string.h>

#include "importer/bake/scan.h"
#include "importer/formats/gltf/state.h"

#define EXTENSION "KHR_materials_variants"

void gltf_choose_variant(struct gltf *gltf)
{
    enum { MOST_LISTED_BYTES = 500 };
    struct bytes wanted = gltf->import->files.variant;
    if (!wanted.data) {
        return;
    }
    const cJSON *variants = gltf_list(gltf, gltf_extension(gltf->root, EXTENSION), "variants");
    const cJSON *variant;
    struct scan_buffer names = {0};
    cJSON_ArrayForEach (variant, variants) {
        struct bytes name = scan_from(gltf_text(variant, "name"));
        if (name.size == wanted.size && memcmp(name.data, wanted.data, name.size) == 0) {
            free(names.items);
            return;
        }
        gltf->variant++;
        scan_append(&names, scan_from(names.count > 0 ? ", '" : "'"));
        scan_append(&names, name);
        scan_append(&names, scan_from("'"));
    }
    gltf_fail(gltf, "it has no variant '%.*s'; %s%.*s%s", SCAN_QUOTE(wanted),
              names.items ? "its variants are " : "it has none",
              (int)MIN(names.count, MOST_LISTED_BYTES), names.items ? names.items : "",
              names.count > MOST_LISTED_BYTES ? "..." : "");
    free(names.items);
}

struct gltf_item *gltf_material_of(struct gltf *gltf, const cJSON *primitive)
{
    const cJSON *mappings = gltf->import->files.variant.data
                                ? gltf_list(gltf, gltf_extension(primitive, EXTENSION), "mappings")
                                : NULL;
    const cJSON *mapping, *number;
    cJSON_ArrayForEach (mapping, mappings) {
        const cJSON *numbers = gltf_list(gltf, mapping, "variants");
        cJSON_ArrayForEach (number, numbers) {
            if (cJSON_GetNumberValue(number) == (double)gltf->variant) {
                return gltf_follow(gltf, GLTF_MATERIALS, mapping, "material");
            }
        }
    }
    return gltf_follow(gltf, GLTF_MATERIALS, primitive, "material");
}
