// Draco has no C interface.
#include <draco/compression/decode.h>

extern "C" {
#include "importer/modules/draco.h"
}

namespace
{

template <typename Item> Item *allocate(size_t count)
{
    void *room = calloc(MAX(count, 1), sizeof(Item));
    if (!room) {
        throw std::bad_alloc();
    }
    return static_cast<Item *>(room);
}

uint32_t component_of(draco::DataType type)
{
    switch (type) {
    case draco::DT_INT8:
        return 5120;
    case draco::DT_UINT8:
        return 5121;
    case draco::DT_INT16:
        return 5122;
    case draco::DT_UINT16:
        return 5123;
    case draco::DT_UINT32:
        return 5125;
    case draco::DT_FLOAT32:
        return 5126;
    default:
        return 0;
    }
}

void copy_attribute(const draco::PointAttribute &from, uint32_t count, draco_attribute *to)
{
    size_t size = size_t(from.num_components()) * draco::DataTypeLength(from.data_type());
    *to = {from.unique_id(), component_of(from.data_type()), count, size_t(from.num_components()),
           allocate<uint8_t>(count * size)};
    for (uint32_t point = 0; point < count; point++) {
        draco::AttributeValueIndex value = from.mapped_index(draco::PointIndex(point));
        if (value.value() >= from.size()) {
            throw std::runtime_error("a vertex has no value");
        }
        memcpy(to->items + point * size, from.GetAddress(value), size);
    }
}

void decode(bytes data, draco_mesh *out)
{
    draco::DecoderBuffer buffer;
    buffer.Init(reinterpret_cast<const char *>(data.data), data.size);
    auto result = draco::Decoder().DecodeMeshFromBuffer(&buffer);
    if (!result.ok()) {
        throw std::runtime_error(result.status().error_msg());
    }
    const draco::Mesh &mesh = *result.value();
    out->triangle_count = mesh.num_faces();
    out->triangles = allocate<uint32_t>(3 * out->triangle_count);
    for (size_t i = 0; i < 3 * out->triangle_count; i++) {
        out->triangles[i] = mesh.face(draco::FaceIndex(i / 3))[i % 3].value();
    }
    out->attributes = allocate<draco_attribute>(mesh.num_attributes());
    for (int i = 0; i < mesh.num_attributes(); i++) {
        copy_attribute(*mesh.attribute(i), mesh.num_points(),
                       &out->attributes[out->attribute_count++]);
    }
}

} // namespace

bool draco_decode(bytes data, draco_mesh *mesh, error *err)
{
    try {
        decode(data, mesh);
        return true;
    } catch (const std::exception &fault) {
        err->code = ERROR_BAD_MODEL;
        snprintf(err->message, sizeof err->message, "is cut short or damaged (%s)", fault.what());
        return false;
    }
}
