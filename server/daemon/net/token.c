#include "daemon/net/token.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "core/base/text.h"

enum { LONGEST_FILE = 2048 };

// What is wrong with a file's content, or NULL.
static const char *find_fault(const char *text, size_t size)
{
    if (size > LONGEST_FILE) {
        return "is too long";
    }
    if (strlen(text) < size || !text_is_utf8(text)) {
        return "is not UTF-8";
    }
    const char *line = proof_trim_token(text, &size);
    for (size_t i = 0; i < size; i++) {
        if ((unsigned char)line[i] < ' ') {
            return "has several lines or a control character";
        }
    }
    return size == 0 ? "is empty" : NULL;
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
    proof_hash_token(text, token->hash);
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
    proof_hash_token(guess, hash);
    return sodium_memcmp(hash, token->hash, sizeof hash) == 0;
}
