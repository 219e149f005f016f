#include <libexif/exif-data.h>

#include "importer/bake/codecs/codec.h"
#include "importer/bake/scan.h"

unsigned exif_orientation(struct bytes block)
{
    struct scan_buffer named = {0};
    scan_append(&named, (struct bytes){(const uint8_t *)"Exif\0", 6});
    scan_append(&named, scan_skip(block, scan_starts(block, "Exif") ? MIN(block.size, 6) : 0));
    ExifData *exif = exif_data_new_from_data((uint8_t *)named.items, (unsigned)named.count);
    const ExifEntry *entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    unsigned orientation = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                               ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                               : 0;
    exif_data_unref(exif);
    free(named.items);
    return orientation;
}
