#include "daemon/schema/attachments.h"

bool attachment_read(const struct wire_frame *frame, const cJSON *object, struct bytes *out,
                     struct error *err)
{
    uint64_t index = 0;
    if (!json_require(object, "attachment", err) ||
        !json_serial(object, "attachment", &index, err)) {
        return false;
    }
    if (index >= frame->attachment_count) {
        return json_invalid(err, "there is no attachment %.0f; the frame has %u", (double)index,
                            frame->attachment_count);
    }
    struct frame_span attachment = frame->attachments[index];
    *out = (struct bytes){attachment.data, attachment.size};
    return true;
}

void attachment_put(struct json_writer *json, attachment_list *list, const void *data, size_t size)
{
    json_put_number(json, "attachment", (double)list->count);
    ARRAY_PUSH(*list, (struct frame_span){data, size});
}

void attachment_put_array(struct json_writer *json, attachment_list *list, const char *key,
                          const char *dtype, const void *data, size_t value_bytes, size_t rows,
                          size_t columns)
{
    json_open_object(json, key);
    attachment_put(json, list, data, value_bytes * rows * MAX(columns, 1));
    json_put_text(json, "dtype", dtype);
    json_put_numbers(json, "shape", (double[]){(double)rows, (double)columns}, columns > 0 ? 2 : 1);
    json_close_object(json);
}
