#include "core/base/ledger.h"

#include <assert.h>

static const struct ledger *first_full(const struct ledger *ledger, size_t bytes)
{
    while (ledger && ledger->used + bytes <= ledger->limit) {
        ledger = ledger->parent;
    }
    return ledger;
}

bool ledger_fits(const struct ledger *ledger, size_t bytes)
{
    return !first_full(ledger, bytes);
}

bool ledger_check(const struct ledger *ledger, size_t bytes, struct error *err)
{
    const struct ledger *full = first_full(ledger, bytes);
    return !full || error_fail(err, ERROR_LIMIT_EXCEEDED,
                               "this needs %.1f MB of memory beside the %.1f MB in use, and the "
                               "limit is %zu MB (%s)",
                               (double)bytes / (1 << 20), (double)full->used / (1 << 20),
                               full->limit >> 20, full->flag);
}

void ledger_charge(struct ledger *ledger, size_t bytes)
{
    for (; ledger; ledger = ledger->parent) {
        ledger->used += bytes;
    }
}

void ledger_refund(struct ledger *ledger, size_t bytes)
{
    for (; ledger; ledger = ledger->parent) {
        assert(ledger->used >= bytes);
        ledger->used -= bytes;
    }
}
