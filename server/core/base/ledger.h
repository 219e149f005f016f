// Counts bytes against a limit. A session's ledger has the server's as its parent.
#pragma once
#include <stddef.h>

#include "core/base/error.h"

struct ledger {
    size_t used, limit;
    struct ledger *parent;
    const char *flag; // The server's flag that sets the limit.
};

bool ledger_fits(const struct ledger *ledger, size_t bytes);

// ledger_fits, with an error that names the limit.
bool ledger_check(const struct ledger *ledger, size_t bytes, struct error *err);

// Never fails: check first, while the request can still be refused whole.
void ledger_charge(struct ledger *ledger, size_t bytes);
void ledger_refund(struct ledger *ledger, size_t bytes);
