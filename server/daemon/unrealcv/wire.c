#include "daemon/unrealcv/wire.h"

#include <ctype.h>
#include <endian.h>
#include <string.h>

enum { LONGEST_PAYLOAD = 256 << 20 }; // As in UnrealCV.

static const uint8_t magic[4] = {0xc1, 0x83, 0x2b, 0x9e};

// True once the frame's first `size` bytes have been taken.
static bool take(struct ucv_reader *reader, size_t size, struct bytes *input)
{
    if (reader->taken < size && input->size > 0) {
        size_t count = MIN(size - reader->taken, input->size);
        if (reader->taken < sizeof reader->kept) {
            memcpy(reader->kept + reader->taken, input->data,
                   MIN(count, sizeof reader->kept - reader->taken));
        }
        reader->taken += count;
        *input = (struct bytes){input->data + count, input->size - count};
    }
    return reader->taken >= size;
}

static bool split(struct bytes payload, struct ucv_request *request)
{
    size_t digits = 0;
    while (digits + 1 < MIN(payload.size, (size_t)UCV_ID_BYTES) && isdigit(payload.data[digits])) {
        digits++;
    }
    request->id = (struct bytes){payload.data, digits + 1};
    request->command = (struct bytes){payload.data + digits + 1, payload.size - digits - 1};
    return digits > 0 && payload.data[digits] == ':';
}

enum ucv_status ucv_reader_feed(struct ucv_reader *reader, struct bytes *input,
                                struct ucv_request *request)
{
    while (take(reader, UCV_HEADER_BYTES, input)) {
        uint32_t size;
        memcpy(&size, reader->kept + sizeof magic, sizeof size);
        size = le32toh(size);
        if (memcmp(reader->kept, magic, sizeof magic) != 0 || size == 0 || size > LONGEST_PAYLOAD) {
            return UCV_FOREIGN;
        }
        if (!take(reader, UCV_HEADER_BYTES + size, input)) {
            break;
        }
        size_t kept = MIN(reader->taken, sizeof reader->kept) - UCV_HEADER_BYTES;
        reader->taken = 0;
        if (split((struct bytes){reader->kept + UCV_HEADER_BYTES, kept}, request)) {
            return UCV_COMPLETE;
        }
    }
    return UCV_PARTIAL;
}

void ucv_write_header(uint8_t header[UCV_HEADER_BYTES], size_t payload_bytes)
{
    uint32_t size = htole32((uint32_t)payload_bytes);
    memcpy(mempcpy(header, magic, sizeof magic), &size, sizeof size);
}
