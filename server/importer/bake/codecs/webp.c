// Of an animation, the first frame.
#include <webp/decode.h>
#include <webp/demux.h>

#include "importer/bake/codecs/codec.h"

static struct bytes chunk_of(const WebPDemuxer *container, const char *name)
{
    WebPChunkIterator found;
    return WebPDemuxGetChunk(container, name, 1, &found)
               ? (struct bytes){found.chunk.bytes, found.chunk.size}
               : (struct bytes){(const uint8_t *)"", 0};
}

static bool decode_frame(const WebPDemuxer *container, struct stored_image *image)
{
    WebPIterator frame;
    if (!WebPDemuxGetFrame(container, 1, &frame)) {
        return false;
    }
    // The demuxer has checked that the frame lies on the canvas.
    size_t stride = 4 * (size_t)image->width;
    size_t start = frame.y_offset * stride + 4 * (size_t)frame.x_offset;
    image->pixels = codec_allocate(image, 4);
    return WebPDecodeRGBAInto(frame.fragment.bytes, frame.fragment.size, image->pixels + start,
                              stride * image->height - start, (int)stride);
}

bool webp_decode(struct bytes file, struct stored_image *image, struct error *err)
{
    WebPDemuxer *container = WebPDemux(&(WebPData){file.data, file.size});
    if (!container) {
        return codec_fail(err, "is cut short or damaged");
    }
    struct bytes profile = chunk_of(container, "ICCP");
    codec_add_profile(image, profile.data, profile.size);
    image->orientation = exif_orientation(chunk_of(container, "EXIF"));
    bool ok = codec_set_size(image, WebPDemuxGetI(container, WEBP_FF_CANVAS_WIDTH),
                             WebPDemuxGetI(container, WEBP_FF_CANVAS_HEIGHT), err) &&
              (decode_frame(container, image) || codec_fail(err, "is damaged"));
    WebPDemuxDelete(container);
    return ok;
}
