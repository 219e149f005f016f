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
    uint64_t serial;
    int started, wanted, inside, most;
    const atomic_int *spare;
} team = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .begun = PTHREAD_COND_INITIALIZER,
          .left = PTHREAD_COND_INITIALIZER};

static _Thread_local int own_member;
static _Thread_local bool in_step;

static void take_steps(struct loop *loop)
{
    in_step = true;
    for (int step;
         (own_member == 0 || own_member <= *team.spare) && (step = loop->next++) < loop->count;) {
        loop->step(loop->context, step, own_member);
    }
    in_step = false;
}

static void *help(void *member)
{
    own_member = (int)(intptr_t)member;
    pthread_mutex_lock(&team.lock);
    for (uint64_t served = 0;;) {
        struct loop *loop = team.loop;
        if (!loop || served == team.serial || own_member > team.wanted) {
            pthread_cond_wait(&team.begun, &team.lock);
            continue;
        }
        served = team.serial;
        team.inside++;
        pthread_mutex_unlock(&team.lock);
        take_steps(loop);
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

void team_run(int count, team_step *step, void *context)
{
    int spare = in_step || team.most == 0 ? 0 : *team.spare;
    int wanted = MIN(MIN(spare, team.most), count - 1);
    if (wanted <= 0) {
        for (int i = 0; i < count; i++) {
            step(context, i, own_member);
        }
        return;
    }
    struct loop loop = {.step = step, .context = context, .count = count};
    pthread_mutex_lock(&team.lock);
    while (team.started < wanted && start_thread()) {
        team.started++;
    }
    team.loop = &loop;
    team.wanted = wanted;
    team.serial++;
    pthread_mutex_unlock(&team.lock);
    pthread_cond_broadcast(&team.begun);
    take_steps(&loop);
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
