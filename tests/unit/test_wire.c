#include <string.h>

#include "proto/frame.h"
#include "unit.h"

// As docs/protocol.md lays it out: a header of 2 bytes, and attachments of 3 and 0.
static const uint8_t wire[] = "LENS\2\0\0\0\2\0\0\0"
                              "\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
                              "{}abc";
enum { WIRE_BYTES = sizeof wire - 1 };

static enum frame_status feed(struct frame_reader *reader, const uint8_t *data, size_t size)
{
    struct frame_span input = {data, size};
    enum frame_status status = frame_reader_feed(reader, &input);
    return status == FRAME_ANNOUNCED ? frame_reader_feed(reader, &input) : status;
}

TEST(a_frame_cut_at_any_byte_reads_the_same)
{
    for (size_t cut = 0; cut < WIRE_BYTES; cut++) {
        struct frame_reader reader = {.limit = 100};
        assert_int_equal(feed(&reader, wire, cut), FRAME_PARTIAL);
        assert_int_equal(feed(&reader, wire + cut, WIRE_BYTES - cut), FRAME_COMPLETE);
        struct wire_frame frame = frame_reader_take(&reader);
        assert_int_equal(frame.header.size, 2);
        assert_memory_equal(frame.header.data, "{}", 2);
        assert_int_equal(frame.attachment_count, 2);
        assert_int_equal(frame.attachments[0].size, 3);
        assert_memory_equal(frame.attachments[0].data, "abc", 3);
        assert_int_equal(frame.attachments[1].size, 0);
        wire_frame_finish(&frame);
    }
}

TEST(the_prefix_is_written_as_specified)
{
    uint8_t prefix[FRAME_PREFIX_BYTES + 2 * FRAME_SIZE_BYTES];
    frame_write_prefix(prefix, 2, (struct frame_span[]){{.size = 3}, {.size = 0}}, 2);
    assert_memory_equal(prefix, wire, sizeof prefix);
}

TEST(sizes_that_would_wrap_round_are_too_large)
{
    uint8_t damaged[WIRE_BYTES];
    memcpy(damaged, wire, sizeof damaged);
    memset(damaged + FRAME_PREFIX_BYTES + FRAME_SIZE_BYTES, 0xff, FRAME_SIZE_BYTES);
    struct frame_reader reader = {.limit = 100};
    assert_int_equal(feed(&reader, damaged, sizeof damaged), FRAME_TOO_LARGE);
    frame_reader_finish(&reader);
}

TEST(another_protocol_is_known_by_its_first_byte)
{
    struct frame_reader reader = {.limit = 100};
    assert_int_equal(feed(&reader, (const uint8_t *)"G", 1), FRAME_FOREIGN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_cut_at_any_byte_reads_the_same),
        cmocka_unit_test(the_prefix_is_written_as_specified),
        cmocka_unit_test(sizes_that_would_wrap_round_are_too_large),
        cmocka_unit_test(another_protocol_is_known_by_its_first_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
