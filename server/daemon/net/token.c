#include "daemon/net/token.h"

#include <ctype.h>
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LONGEST_FILE = 2048 };

// Clients often send a file's whole content, so files and guesses lose the same bytes.
static struct bytes trimmed(const char *text)
{
    text += strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    const uint8_t *start = (const uint8_t *)text, *end = start + strlen(text);
    while (start < end && isspace(*start)) {
        start++;
    }
    while (start < end && isspace(end[-1])) {
        end--;
    }
    return (struct bytes){start, (size_t)(end - start)};
}

// What is wrong with a file's content, or NULL.
static const char *find_fault(const char *text, size_t size)
{
    if (size > LONGEST_FILE) {
        return "is too long";
    }
    if (strlen(text) < size || !text_is_utf8(text)) {
        return "is not UTF-8";
    }
    struct bytes line = trimmed(text);
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] < ' ') {
            return "has several lines or a control character";
        }
    }
    return line.size == 0 ? "is empty" : NULL;
}

bool token_read(struct token *token, const char *path, struct error *err)
{
    char text[LONGEST_FILE + 2] = {0};
    FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(text, 1, LONGEST_FILE + 1, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file) {
        fclose(file);
    }
    if (failure) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "cannot read the token file '%s': %s", path,
                          strerror(failure));
    }
    const char *fault = find_fault(text, size);
    struct bytes line = trimmed(text);
    crypto_generichash(token->hash, sizeof token->hash, line.data, line.size, NULL, 0);
    sodium_memzero(text, sizeof text);
    token->set = !fault;
    return token->set || error_fail(err, ERROR_INVALID_ARGUMENT,
                                    "the token file '%s' %s; it must hold one line of UTF-8, of at "
                                    "most %d bytes",
                                    path, fault, LONGEST_FILE);
}

bool token_matches(const struct token *token, const char *guess)
{
    if (!token->set || !guess) {
        return false;
    }
    uint8_t hash[sizeof token->hash];
    struct bytes line = trimmed(guess);
    crypto_generichash(hash, sizeof hash, line.data, line.size, NULL, 0);
    return sodium_memcmp(hash, token->hash, sizeof hash) == 0;
}
