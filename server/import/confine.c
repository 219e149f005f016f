#include "import/confine.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

#if SANITIZED
const char *__lsan_default_suppressions(void);
const char *__lsan_default_options(void);

// assimp leaks what it had parsed when it meets damage.
const char *__lsan_default_suppressions(void)
{
    return "leak:libassimp";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#endif

static char overdue[96];
static int real_stdout = STDOUT_FILENO, real_stderr = STDERR_FILENO;

static void give_up(int number)
{
    const char *line = number == SIGALRM || number == SIGXCPU
                           ? overdue
                           : "the model is damaged or too large: its reader crashed\n";
    ssize_t written = write(real_stderr, line, strlen(line));
    (void)written;
    _exit(EXIT_FAILURE);
}

static void give_up_on(int number)
{
    struct sigaction action = {.sa_handler = give_up, .sa_flags = SA_ONSTACK};
    sigaction(number, &action, NULL);
}

// Never raises a limit that was inherited.
static void lower_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = MIN(limit.rlim_cur, value);
        limit.rlim_max = MIN(limit.rlim_max, value + 1);
        setrlimit(resource, &limit);
    }
}

void confine_process(unsigned memory_mb, unsigned seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGXFSZ, SIG_IGN); // So that it is a failed write, like a full disk.
    signal(SIGPIPE, SIG_IGN);

    snprintf(overdue, sizeof overdue, "the import took longer than its limit of %u s\n", seconds);
    give_up_on(SIGALRM);
    give_up_on(SIGXCPU);
    alarm(seconds);
    lower_limit(RLIMIT_CPU, seconds);
    lower_limit(RLIMIT_CORE, 0);
    if (SANITIZED) {
        return;
    }

    real_stdout = dup(STDOUT_FILENO);
    real_stderr = dup(STDERR_FILENO);

    // A stack of its own, since endless nesting is one way to crash a reader.
    static char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        give_up_on(crashes[i]);
    }
    lower_limit(RLIMIT_AS, (rlim_t)memory_mb << 20);
}

void confine_mute(bool muted)
{
    int sink = real_stderr != STDERR_FILENO ? open("/dev/null", O_WRONLY) : -1;
    if (sink >= 0) {
        fflush(stdout);
        dup2(muted ? sink : real_stdout, STDOUT_FILENO);
        dup2(muted ? sink : real_stderr, STDERR_FILENO);
        close(sink);
    }
}
