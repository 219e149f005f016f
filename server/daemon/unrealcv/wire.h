// UnrealCV's framing, with no input or output of its own: a magic number, a length, and then
// "ID:COMMAND".
#pragma once
#include <stdbool.h>

#include "core/base/memory.h"

enum {
    UCV_HEADER_BYTES = 8,
    UCV_ID_BYTES = 21, // With its colon.
    UCV_COMMAND_BYTES = 4096,
};

// Zero is empty.
struct ucv_reader {
    // A longer frame is cut off here, where its command is sure to be seen as too long.
    uint8_t kept[UCV_HEADER_BYTES + UCV_ID_BYTES + UCV_COMMAND_BYTES + 1];
    size_t taken; // Of the present frame.
};

// Borrowed from the reader until it is fed again.
struct ucv_request {
    struct bytes id; // With its colon.
    struct bytes command;
};

enum ucv_status { UCV_PARTIAL, UCV_COMPLETE, UCV_FOREIGN };

// Takes bytes off the front of `input`. Call it until it returns UCV_PARTIAL, or UCV_FOREIGN, which
// ends the reader. Frames without an id are passed over, since they cannot be answered.
enum ucv_status ucv_reader_feed(struct ucv_reader *reader, struct bytes *input,
                                struct ucv_request *request);

void ucv_write_header(uint8_t header[UCV_HEADER_BYTES], size_t payload_bytes);
