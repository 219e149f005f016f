// The framing of docs/protocol.md, with no input or output of its own.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FRAME_PREFIX_BYTES = 12, FRAME_SIZE_BYTES = 8 };

struct frame_span {
    const uint8_t *data;
    size_t size;
};

struct wire_frame {
    struct frame_span header;
    struct frame_span *attachments;
    uint32_t attachment_count;
    size_t size; // Of `body`: the header and the attachments together.
    uint8_t *body;
    bool skipped; // Only the start of its header was kept; it has no attachments.
};

enum frame_status {
    FRAME_PARTIAL,   // Needs more bytes.
    FRAME_ANNOUNCED, // frame.size is known. Feed again to accept it; only then is memory taken.
    FRAME_COMPLETE,  // Call frame_reader_take.
    FRAME_FOREIGN,   // Not our protocol.
    FRAME_TOO_LARGE,
};

// {.limit = BYTES} is one that has read nothing.
struct frame_reader {
    size_t limit; // On a whole frame.
    struct wire_frame frame;
    enum { FRAME_AT_PREFIX, FRAME_AT_SIZES, FRAME_AT_BODY } stage;
    uint8_t prefix[FRAME_PREFIX_BYTES], *sizes;
    size_t filled; // Of the present stage.
    size_t excess; // Of a skipped frame, still to be thrown away.
};

// Takes bytes off the front of `input`. Call it until it returns FRAME_PARTIAL or an error.
enum frame_status frame_reader_feed(struct frame_reader *reader, struct frame_span *input);

// After FRAME_ANNOUNCED: keeps at most `kept` bytes of the header, and throws the rest away.
void frame_reader_skip(struct frame_reader *reader, size_t kept);

// The caller ends the frame with wire_frame_finish.
struct wire_frame frame_reader_take(struct frame_reader *reader);

void frame_reader_finish(struct frame_reader *reader);
void wire_frame_finish(struct wire_frame *frame);

// Writes all that comes before the header: FRAME_PREFIX_BYTES, and FRAME_SIZE_BYTES an attachment.
void frame_write_prefix(uint8_t *out, size_t header_size, const struct frame_span *attachments,
                        uint32_t count);
