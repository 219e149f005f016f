// OpenEXR, through its own library, whose C interface lacks some of its compressions. Of several
// parts, the first.
#include <ImfChannelList.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfRgbaFile.h>
#include <ImfStandardAttributes.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

extern "C" {
#include "importer/bake/codecs/codec.h"
}

namespace
{

class Source : public Imf::IStream
{
  public:
    explicit Source(bytes file) : Imf::IStream("EXR"), file(file)
    {
    }

    bool read(char *out, int size) override
    {
        if (size < 0 || at > file.size || size_t(size) > file.size - at) {
            throw std::runtime_error("it ends too early");
        }
        memcpy(out, file.data + at, size);
        at += size;
        return at < file.size;
    }

    uint64_t tellg() override
    {
        return at;
    }

    void seekg(uint64_t place) override
    {
        at = place;
    }

  private:
    bytes file;
    uint64_t at = 0;
};

// Renderers put the picture in a layer, beside others that are not colours.
std::string find_layer(const Imf::ChannelList &channels)
{
    std::set<std::string> layers;
    channels.layers(layers);
    std::string found;
    for (const std::string &layer : layers) {
        bool is_picture = layer.find("Combined") != std::string::npos;
        if (channels.findChannel(layer + ".R") && (found.empty() || is_picture)) {
            found = layer;
        }
    }
    return found;
}

void read_pixels(Imf::RgbaInputFile &input, stored_image *image)
{
    enum { BAND_ROWS = 256 }; // As many as any compression takes together.
    const Imath::Box2i stored = input.dataWindow(), shown = input.displayWindow();
    const int64_t width = int64_t(stored.max.x) - stored.min.x + 1;
    const int left = std::max(stored.min.x, shown.min.x);
    const int right = std::min(stored.max.x, shown.max.x);
    const int bottom = std::min(stored.max.y, shown.max.y);
    const bool grey = (input.channels() & Imf::WRITE_RGB) == Imf::WRITE_R;
    image->linear = static_cast<float *>(codec_allocate(image, sizeof(float[3])));
    if (input.channels() & Imf::WRITE_A) {
        image->alpha = static_cast<uint8_t *>(codec_allocate(image, 1));
    }
    std::vector<Imf::Rgba> band(width * BAND_ROWS);
    for (int top = std::max(stored.min.y, shown.min.y); top <= bottom; top += BAND_ROWS) {
        const int last = std::min(top + BAND_ROWS - 1, bottom);
        input.setFrameBuffer(band.data() - stored.min.x - top * width, 1, width);
        input.readPixels(top, last);
        for (int y = top; y <= last; y++) {
            for (int x = left; x <= right; x++) {
                const Imf::Rgba &pixel = band[(y - top) * width + x - stored.min.x];
                size_t at = size_t(y - shown.min.y) * image->width + x - shown.min.x;
                image->linear[3 * at] = pixel.r;
                image->linear[3 * at + 1] = grey ? pixel.r : pixel.g;
                image->linear[3 * at + 2] = grey ? pixel.r : pixel.b;
                if (image->alpha) {
                    image->alpha[at] = pixel.a > 0 ? 255 * std::min<float>(pixel.a, 1) + 0.5f : 0;
                }
            }
        }
    }
}

bool read_file(Imf::RgbaInputFile &input, stored_image *image, error *err)
{
    const int colors = Imf::WRITE_RGB | Imf::WRITE_Y;
    if (!(input.channels() & colors)) {
        input.setLayerName(find_layer(input.header().channels()));
    }
    if (!(input.channels() & colors)) {
        return codec_fail(err, "has no channel R, G, B or Y");
    }
    if (Imf::hasEnvmap(input.header()) && Imf::envmap(input.header()) == Imf::ENVMAP_CUBE) {
        return codec_fail(err, "is a cube map; `exrenvmap -l` makes a panorama of it");
    }
    const Imath::Box2i shown = input.displayWindow();
    if (!codec_set_size(image, int64_t(shown.max.x) - shown.min.x + 1,
                        int64_t(shown.max.y) - shown.min.y + 1, err)) {
        return false;
    }
    if (Imf::hasChromaticities(input.header())) {
        const Imf::Chromaticities &given = Imf::chromaticities(input.header());
        const Imath::V2f points[] = {given.red, given.green, given.blue, given.white};
        for (size_t i = 0; i < COUNT_OF(points); i++) {
            image->chromaticities[i][0] = points[i].x;
            image->chromaticities[i][1] = points[i].y;
        }
    }
    read_pixels(input, image);
    return true;
}

} // namespace

bool exr_decode(bytes file, stored_image *image, error *err)
{
    // Opening a file allocates by these sizes.
    Imf::Header::setMaxImageSize(LIMIT_TEXTURE_SIDE, LIMIT_TEXTURE_SIDE);
    Imf::Header::setMaxTileSize(LIMIT_TEXTURE_SIDE, LIMIT_TEXTURE_SIDE);
    try {
        Source source(file);
        Imf::RgbaInputFile input(source, 0);
        return read_file(input, image, err);
    } catch (const std::exception &fault) {
        return codec_fail(err, "is cut short, damaged or too large (%s)", fault.what());
    }
}
