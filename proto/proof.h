// How a server shows that it knows a token without giving it away: `prove` in docs/protocol.md.
#pragma once
#include <ctype.h>
#include <sodium.h>
#include <string.h>

#include "proto/endpoint.h"

enum { PROOF_KEY_BYTES = 32 };

struct proof {
    char text[2 * PROOF_KEY_BYTES + 1];
};

// Clients often send a file's whole content, so a byte-order mark and white space do not count.
static inline const char *proof_trim_token(const char *text, size_t *size)
{
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (isspace((unsigned char)*text)) {
        text++;
    }
    *size = strlen(text);
    while (*size > 0 && isspace((unsigned char)text[*size - 1])) {
        --*size;
    }
    return text;
}

static inline void proof_hash_token(const char *token, uint8_t hash[PROOF_KEY_BYTES])
{
    size_t size;
    token = proof_trim_token(token, &size);
    crypto_generichash(hash, PROOF_KEY_BYTES, (const uint8_t *)token, size, NULL, 0);
}

// The server's own address is in it, so one that listens elsewhere cannot pass it on.
static inline struct proof proof_make(const uint8_t hash[PROOF_KEY_BYTES],
                                      const struct endpoint *server, const char *nonce)
{
    uint8_t digest[PROOF_KEY_BYTES];
    uint16_t port = htons(server->port);
    crypto_generichash_state state;
    crypto_generichash_init(&state, hash, PROOF_KEY_BYTES, sizeof digest);
    crypto_generichash_update(&state, server->host.s6_addr, sizeof server->host);
    crypto_generichash_update(&state, (const uint8_t *)&port, sizeof port);
    crypto_generichash_update(&state, (const uint8_t *)nonce, strlen(nonce));
    crypto_generichash_final(&state, digest, sizeof digest);
    struct proof proof;
    sodium_bin2hex(proof.text, sizeof proof.text, digest, sizeof digest);
    return proof;
}
