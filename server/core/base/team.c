#include "core/base/team.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/base/memory.h"

struct loop {
    team_step *step;
    void *context;
    int count;
    atomic_int next;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t begun, left;
    struct loop *loop; // That threads may join; or NULL.
    int started, most;
    atomic_int inside;
    const atomic_int *spare;
} team = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .begun = PTHREAD_COND_INITIALIZER,
          .left = PTHREAD_COND_INITIALIZER};

static _Thread_local int own_member;
static _Thread_local bool in_step;

// Helpers are members 1 to this. It changes as other workers get jobs and finish them.
static int helpers_wanted(const struct loop *loop)
{
    int spare = *team.spare;
    return loop->next < loop->count ? MIN(MIN(spare, team.most), loop->count - 1) : 0;
}

static void take_step(struct loop *loop)
{
    int step = loop->next++;
    if (step < loop->count) {
        loop->step(loop->context, step, own_member);
    }
}

static void *help(void *member)
{
    own_member = (int)(intptr_t)member;
    in_step = true;
    pthread_mutex_lock(&team.lock);
    for (;;) {
        struct loop *loop = team.loop;
        if (!loop || own_member > helpers_wanted(loop)) {
            pthread_cond_wait(&team.begun, &team.lock);
            continue;
        }
        team.inside++;
        pthread_mutex_unlock(&team.lock);
        while (own_member <= helpers_wanted(loop)) {
            take_step(loop);
        }
        pthread_mutex_lock(&team.lock);
        team.inside--;
        pthread_cond_signal(&team.left);
    }
    return NULL;
}

// A thread that cannot start is only missed.
static bool start_thread(void)
{
    pthread_t thread;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): its number is its argument.
    return pthread_create(&thread, NULL, help, (void *)(intptr_t)(team.started + 1)) == 0 &&
           pthread_detach(thread) == 0;
}

static void invite(struct loop *loop, int wanted)
{
    while (team.started < wanted && start_thread()) {
        team.started++;
    }
    pthread_mutex_lock(&team.lock);
    team.loop = loop;
    pthread_mutex_unlock(&team.lock);
    pthread_cond_broadcast(&team.begun);
}

void team_run(int count, team_step *step, void *context)
{
    if (in_step || team.most == 0) {
        for (int i = 0; i < count; i++) {
            step(context, i, own_member);
        }
        return;
    }
    struct loop loop = {.step = step, .context = context, .count = count};
    in_step = true;
    while (loop.next < count) {
        int wanted = helpers_wanted(&loop);
        if (wanted > team.inside) {
            invite(&loop, wanted);
        }
        take_step(&loop);
    }
    in_step = false;
    pthread_mutex_lock(&team.lock);
    team.loop = NULL;
    while (team.inside > 0) {
        pthread_cond_wait(&team.left, &team.lock);
    }
    pthread_mutex_unlock(&team.lock);
}

void team_allow(int most, const atomic_int *spare)
{
    team.most = MIN(most, TEAM_MOST - 1);
    team.spare = spare;
}
