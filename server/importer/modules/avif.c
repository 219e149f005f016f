// AVIF, through libavif. Of an animation, the first frame.
#include <avif/avif.h>

#include "importer/bake/codecs/codec.h"

// The file turns the picture anticlockwise, and then mirrors it.
static unsigned orientation_of(const avifImage *stored)
{
    static const uint8_t orientations[3][4] = {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}};
    uint8_t sideways; // Its one member has had two names.
    memcpy(&sideways, &stored->imir, 1);
    return orientations[stored->transformFlags & AVIF_TRANSFORM_IMIR ? 1 + sideways % 2 : 0]
                       [stored->transformFlags & AVIF_TRANSFORM_IROT ? stored->irot.angle % 4 : 0];
}

static avifResult convert(const avifImage *stored, struct stored_image *image)
{
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, stored);
    rgb.depth = 8;
    rgb.pixels = image->pixels = codec_allocate(image, 4);
    rgb.rowBytes = 4 * image->width;
    codec_add_profile(image, stored->icc.data, stored->icc.size);
    image->primaries = stored->colorPrimaries;
    image->transfer = stored->transferCharacteristics;
    image->orientation = orientation_of(stored);
    image->always_turned = true;
    return avifImageYUVToRGB(stored, &rgb);
}

static bool check(const avifDecoder *decoder, avifResult result, struct error *err)
{
    return result == AVIF_RESULT_OK ||
           codec_fail(err, "is cut short or damaged (%s)",
                      *decoder->diag.error ? decoder->diag.error : avifResultToString(result));
}

bool avif_decode(struct bytes file, struct stored_image *image, struct error *err)
{
    avifDecoder *decoder = avifDecoderCreate();
    decoder->strictFlags = AVIF_STRICT_DISABLED; // As in browsers.
    decoder->ignoreExif = decoder->ignoreXMP = AVIF_TRUE;
    // A frame need not have the size that the container gives.
    bool ok = check(decoder, avifDecoderSetIOMemory(decoder, file.data, file.size), err) &&
              check(decoder, avifDecoderParse(decoder), err) &&
              codec_set_size(image, decoder->image->width, decoder->image->height, err) &&
              check(decoder, avifDecoderNextImage(decoder), err) &&
              codec_set_size(image, decoder->image->width, decoder->image->height, err) &&
              check(decoder, convert(decoder->image, image), err);
    avifDecoderDestroy(decoder);
    return ok;
}
