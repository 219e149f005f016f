// Access tokens. Only a hash is kept, so that comparing takes the same time for any guess.
#pragma once
#include <stdint.h>

#include "core/base/error.h"
#include "proto/proof.h"

struct token {
    bool set;
    uint8_t hash[PROOF_KEY_BYTES];
};

// The file holds one line of UTF-8. A byte-order mark, and ASCII's white space around the token, do
// not count, here or in a guess.
bool token_read(struct token *token, const char *path, struct error *err);

// False if the token is not set, or `guess` is NULL.
bool token_matches(const struct token *token, const char *guess);
