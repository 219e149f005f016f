#include "daemon/journal/listener.h"

void listener_subscribe(struct listener *listener, const struct journal *journal,
                        struct subscriber *subscriber)
{
    listener_read(listener, journal);
    subscriber->refreshed_at = listener->clock;
    ARRAY_PUSH(listener->subscribers, subscriber);
}

void listener_unsubscribe(struct listener *listener, const struct subscriber *subscriber)
{
    ARRAY_REMOVE(listener->subscribers, subscriber);
}

static void merge(struct subscriber *subscriber, struct rect box)
{
    for (int axis = 0; axis < 2; axis++) {
        box.low[axis] = isinf(box.low[axis]) ? subscriber->whole.low[axis] : box.low[axis];
        box.high[axis] = isinf(box.high[axis]) ? subscriber->whole.high[axis] : box.high[axis];
        subscriber->box.low[axis] =
            subscriber->pending ? fmin(subscriber->box.low[axis], box.low[axis]) : box.low[axis];
        subscriber->box.high[axis] =
            subscriber->pending ? fmax(subscriber->box.high[axis], box.high[axis]) : box.high[axis];
    }
    subscriber->pending = true;
}

static void reset(struct listener *listener, bool loaded)
{
    ARRAY_EACH (listener->subscribers, subscriber) {
        if ((*subscriber)->rule.refresh && (loaded || !(*subscriber)->lags_paint)) {
            merge(*subscriber, (*subscriber)->whole);
        }
    }
}

void listener_feed(struct listener *listener, const struct journal_entry *entry)
{
    if (entry->cause == CAUSE_LOAD) {
        reset(listener, true);
    }
    if (entry->cause != CAUSE_EDIT || !(entry->changed & (CHANGED_HEIGHT | CHANGED_PAINT))) {
        return;
    }
    ARRAY_EACH (listener->subscribers, place) {
        struct subscriber *subscriber = *place;
        if (!subscriber->rule.refresh ||
            (entry->terrain != 0 && entry->terrain != subscriber->terrain)) {
            continue;
        }
        if ((entry->changed & CHANGED_HEIGHT) || subscriber->rule.on_paint) {
            merge(subscriber, rect_of(entry->box));
        } else {
            subscriber->behind = true;
        }
    }
}

void listener_read(struct listener *listener, const struct journal *journal)
{
    if (journal_catch_up(journal, &listener->cursor)) {
        reset(listener, false);
    }
    for (const struct journal_entry *entry; (entry = journal_read(journal, &listener->cursor));) {
        listener_feed(listener, entry);
    }
}

void listener_note_edit(struct listener *listener, const struct journal *journal)
{
    ARRAY_EACH (listener->subscribers, subscriber) {
        if ((*subscriber)->lags_paint) {
            listener_read(listener, journal);
        }
    }
}

static bool is_due(const struct listener *listener, const struct subscriber *subscriber)
{
    return listener->clock - subscriber->refreshed_at >= subscriber->rule.throttle &&
           !(subscriber->rule.after_stroke && listener->clock < subscriber->stroke_ends);
}

static void refresh(struct listener *listener, struct subscriber *subscriber)
{
    struct rect box = rect_grown(subscriber->box, subscriber->rule.margin);
    subscriber->pending = false;
    if (!rect_meets(box, subscriber->region)) {
        return;
    }
    subscriber->refreshed_at = listener->clock;
    listener->refreshes++;
    if (listener->dispatch) {
        listener->dispatch(listener->context, subscriber, subscriber->kind, box);
    } else {
        listener->calls[subscriber->kind]++;
        listener->cells += listener->generate(listener->context, subscriber, subscriber->kind, box);
    }
}

void listener_tick(struct listener *listener, const struct journal *journal, bool all)
{
    listener_read(listener, journal);
    ARRAY_EACH (listener->subscribers, subscriber) {
        if ((*subscriber)->pending && (all || is_due(listener, *subscriber))) {
            refresh(listener, *subscriber);
        }
    }
}

// Two boxes that merge take in the paint between them, unless one of them refreshes all anyway.
static bool must_precede(const struct subscriber *subscriber, uint32_t terrain, enum change edit)
{
    if (!subscriber->lags_paint || !subscriber->pending || subscriber->terrain != terrain) {
        return false;
    }
    bool refreshes_all =
        subscriber->kind == SCATTER_WHOLE &&
        rect_meets(rect_grown(subscriber->box, subscriber->rule.margin), subscriber->region);
    return edit == CHANGED_PAINT || (subscriber->behind && !refreshes_all);
}

bool listener_must_precede(const struct listener *listener, uint32_t terrain, enum change edit)
{
    bool any = false;
    ARRAY_EACH (listener->subscribers, subscriber) {
        any |= must_precede(*subscriber, terrain, edit);
    }
    return any;
}

void listener_precede(struct listener *listener, uint32_t terrain, enum change edit)
{
    ARRAY_EACH (listener->subscribers, subscriber) {
        if (must_precede(*subscriber, terrain, edit)) {
            refresh(listener, *subscriber);
        }
    }
}

bool listener_owes(const struct listener *listener)
{
    bool owes = false;
    ARRAY_EACH (listener->subscribers, subscriber) {
        owes |= (*subscriber)->pending;
    }
    return owes;
}
