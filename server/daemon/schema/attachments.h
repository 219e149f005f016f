// Bytes that travel beside a frame's JSON, which names them by index. Safe on any thread.
#pragma once
#include "core/json/read.h"
#include "core/json/write.h"
#include "proto/frame.h"

// The bytes are borrowed.
typedef ARRAY(struct frame_span) attachment_list;

// The attachment that `object` names with its key "attachment".
bool attachment_read(const struct wire_frame *frame, const cJSON *object, struct bytes *out,
                     struct error *err);

// Writes the key "attachment".
void attachment_put(struct json_writer *json, attachment_list *list, const void *data, size_t size);

// Attaches an array and describes it. `columns` is 0 if it has one side.
void attachment_put_array(struct json_writer *json, attachment_list *list, const char *key,
                          const char *dtype, const void *data, size_t value_bytes, size_t rows,
                          size_t columns);
