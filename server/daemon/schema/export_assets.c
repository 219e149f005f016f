// The names that a saved world gives its models and images.
#include "daemon/schema/export.h"

static int compare_to_asset(const void *asset, const void *exported)
{
    return ORDER_OF((uintptr_t)asset, (uintptr_t)((const struct exported_asset *)exported)->asset);
}

const char *export_asset_name(const struct exporter *exporter, const struct asset *asset)
{
    const struct exported_asset *found = bsearch(
        asset, exporter->assets.items, exporter->assets.count, sizeof *found, compare_to_asset);
    return found->name;
}

void export_asset(struct exporter *exporter, const char *key, const struct asset *asset)
{
    if (asset) {
        json_put_text(exporter->json, key, export_asset_name(exporter, asset));
    }
}
