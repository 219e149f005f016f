#include "net/token.h"

#include <ctype.h>
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_FILE = 2048 };

// PowerShell writes UTF-16. Anything in it but ASCII becomes a control character, and is refused.
static size_t narrow(uint8_t *text, size_t size)
{
    bool little = text[0] == 0xff && text[1] == 0xfe, big = text[0] == 0xfe && text[1] == 0xff;
    if (!little && !big) {
        return size;
    }
    for (size_t i = 1; i < size / 2; i++) {
        uint8_t low = text[2 * i + big], high = text[2 * i + little];
        text[i - 1] = high == 0 && low < 0x80 ? low : 1;
    }
    return size / 2 - 1;
}

bool token_read(struct token *token, const char *path, struct error *err)
{
    uint8_t text[LONGEST_FILE + 2] = {0};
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
    bool ok = size <= LONGEST_FILE;
    uint8_t *start = text, *end = text + narrow(text, size);
    start += memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (start < end && isspace(*start)) {
        start++;
    }
    while (start < end && isspace(end[-1])) {
        end--;
    }
    *end = '\0';
    for (const uint8_t *c = start; c < end; c++) {
        ok = ok && *c >= ' ';
    }
    token->set = ok && start < end && text_is_utf8((char *)start);
    crypto_generichash(token->hash, sizeof token->hash, start, (size_t)(end - start), NULL, 0);
    sodium_memzero(text, sizeof text);
    return token->set ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "the token file '%s' %s one line of text, of at most %d bytes", path,
                      start < end ? "must hold" : "is empty; it must hold", LONGEST_FILE);
}

bool token_matches(const struct token *token, const char *guess)
{
    if (!token->set || !guess) {
        return false;
    }
    uint8_t hash[sizeof token->hash];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)guess, strlen(guess), NULL, 0);
    return sodium_memcmp(hash, token->hash, sizeof hash) == 0;
}
