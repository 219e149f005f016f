#include "proto/frame.h"

#include <stdlib.h>
#include <string.h>

#include "proto/limits.h"

static const uint8_t magic[4] = {'L', 'E', 'N', 'S'};

static uint64_t read_little(const uint8_t *bytes, int count)
{
    uint64_t value = 0;
    for (int i = 0; i < count; i++) {
        value |= (uint64_t)bytes[i] << (8 * i);
    }
    return value;
}

static void write_little(uint8_t *bytes, int count, uint64_t value)
{
    for (int i = 0; i < count; i++) {
        bytes[i] = (uint8_t)(value >> (8 * i));
    }
}

// True once `part` is full.
static bool fill(struct frame_reader *reader, uint8_t *part, size_t size, struct frame_span *input)
{
    size_t count = size - reader->filled < input->size ? size - reader->filled : input->size;
    memcpy(part + reader->filled, input->data, count);
    *input = (struct frame_span){input->data + count, input->size - count};
    reader->filled += count;
    return reader->filled == size;
}

static bool begin_sizes(struct frame_reader *reader)
{
    struct wire_frame *frame = &reader->frame;
    frame->size = frame->header.size = read_little(reader->prefix + 4, 4);
    frame->attachment_count = (uint32_t)read_little(reader->prefix + 8, 4);
    size_t count = frame->attachment_count;
    if (frame->size > LIMIT_HEADER_BYTES || count > LIMIT_ATTACHMENTS ||
        frame->size + count * FRAME_SIZE_BYTES > reader->limit) {
        return false;
    }
    reader->sizes = calloc(count + 1, FRAME_SIZE_BYTES);
    frame->attachments = calloc(count + 1, sizeof *frame->attachments);
    reader->stage = FRAME_AT_SIZES;
    reader->filled = 0;
    return reader->sizes && frame->attachments;
}

static bool begin_body(struct frame_reader *reader)
{
    struct wire_frame *frame = &reader->frame;
    for (size_t i = 0; i < frame->attachment_count; i++) {
        uint64_t size = read_little(reader->sizes + i * FRAME_SIZE_BYTES, FRAME_SIZE_BYTES);
        if (size > reader->limit - frame->size) {
            return false;
        }
        frame->attachments[i].size = size;
        frame->size += size;
    }
    reader->stage = FRAME_AT_BODY;
    reader->filled = 0;
    return true;
}

enum frame_status frame_reader_feed(struct frame_reader *reader, struct frame_span *input)
{
    struct wire_frame *frame = &reader->frame;
    if (reader->stage == FRAME_AT_PREFIX) {
        bool full = fill(reader, reader->prefix, sizeof reader->prefix, input);
        if (memcmp(reader->prefix, magic, reader->filled < 4 ? reader->filled : 4) != 0) {
            return FRAME_FOREIGN;
        }
        if (!full) {
            return FRAME_PARTIAL;
        }
        if (!begin_sizes(reader)) {
            return FRAME_TOO_LARGE;
        }
    }
    if (reader->stage == FRAME_AT_SIZES) {
        if (!fill(reader, reader->sizes, frame->attachment_count * FRAME_SIZE_BYTES, input)) {
            return FRAME_PARTIAL;
        }
        return begin_body(reader) ? FRAME_ANNOUNCED : FRAME_TOO_LARGE;
    }
    if (!frame->body) {
        frame->body = malloc(frame->size + 1);
    }
    if (!frame->body) {
        return FRAME_TOO_LARGE;
    }
    if (!fill(reader, frame->body, frame->size, input)) {
        return FRAME_PARTIAL;
    }
    size_t thrown = reader->excess < input->size ? reader->excess : input->size;
    *input = (struct frame_span){input->data + thrown, input->size - thrown};
    reader->excess -= thrown;
    return reader->excess == 0 ? FRAME_COMPLETE : FRAME_PARTIAL;
}

void frame_reader_skip(struct frame_reader *reader, size_t kept)
{
    struct wire_frame *frame = &reader->frame;
    frame->header.size = kept < frame->header.size ? kept : frame->header.size;
    reader->excess = frame->size - frame->header.size;
    frame->size = frame->header.size;
    frame->attachment_count = 0;
    frame->skipped = true;
}

struct wire_frame frame_reader_take(struct frame_reader *reader)
{
    struct wire_frame frame = reader->frame;
    frame.header.data = frame.body;
    size_t offset = frame.header.size;
    for (uint32_t i = 0; i < frame.attachment_count; i++) {
        frame.attachments[i].data = frame.body + offset;
        offset += frame.attachments[i].size;
    }
    free(reader->sizes);
    *reader = (struct frame_reader){.limit = reader->limit};
    return frame;
}

void frame_reader_finish(struct frame_reader *reader)
{
    free(reader->sizes);
    wire_frame_finish(&reader->frame);
}

void wire_frame_finish(struct wire_frame *frame)
{
    free(frame->attachments);
    free(frame->body);
    *frame = (struct wire_frame){0};
}

void frame_write_prefix(uint8_t *out, size_t header_size, const struct frame_span *attachments,
                        uint32_t count)
{
    memcpy(out, magic, sizeof magic);
    write_little(out + 4, 4, header_size);
    write_little(out + 8, 4, count);
    for (size_t i = 0; i < count; i++) {
        write_little(out + FRAME_PREFIX_BYTES + i * FRAME_SIZE_BYTES, FRAME_SIZE_BYTES,
                     attachments[i].size);
    }
}
