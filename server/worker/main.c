// lenscast-worker: renders the jobs that the server sends. Not meant to be run by hand.
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/words.h"
#include "worker/cpu/backend.h"
#include "worker/gl/backend.h"
#include "worker/gl/driver/device_choice.h"
#include "worker/jobs/job_runner.h"
#include "worker/jobs/self_test.h"

enum { SWEEP_S = 30, BACKGROUND_NICENESS = 5 };
#define GLANCE_S 200e-6 // A fence and a socket cannot be waited for together, so they take turns.

static int complain(const char *message)
{
    fprintf(stderr, "%s\n", message);
    return EXIT_FAILURE;
}

static void *map_arena(int fd, int protection)
{
    struct stat status;
    void *base = fstat(fd, &status) != 0 ? MAP_FAILED
                                         : mmap(NULL, (size_t)status.st_size, protection,
                                                MAP_SHARED | MAP_NORESERVE, fd, 0);
    if (base == MAP_FAILED) {
        return NULL;
    }
    madvise(base, (size_t)status.st_size, MADV_DONTDUMP);
    return base;
}

static void prepare_process(void)
{
    // In a group of its own, Ctrl-C reaches only the server, which finishes the work it accepted.
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A job's large buffers would otherwise be faulted in afresh each time.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

// Orders come many at a time.
static struct {
    char bytes[64 << 10];
    size_t first, end;
} inbox;

static bool receive(void *message, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (inbox.first == inbox.end) {
            ssize_t count = read(WORKER_SOCKET_FD, inbox.bytes, sizeof inbox.bytes);
            if (count == 0 || (count < 0 && errno != EINTR)) {
                return false;
            }
            inbox.first = 0;
            inbox.end = (size_t)MAX(count, 0);
        }
        const size_t piece = MIN(size - done, inbox.end - inbox.first);
        memcpy((char *)message + done, inbox.bytes + inbox.first, piece);
        inbox.first += piece;
        done += piece;
    }
    return true;
}

static bool obey(struct job_runner *runner)
{
    struct order order;
    struct job_tables tables;
    if (!receive(&order, sizeof order) || (order.job.tables && !receive(&tables, sizeof tables))) {
        return false;
    }
    if (order.kind == ORDER_RENDER) {
        job_set_tables(&order.job, order.job.tables ? &tables : NULL);
        job_runner_take(runner, &order.job);
    } else if (order.kind == ORDER_SHED) {
        job_runner_shed(runner, order.most_bytes);
    } else {
        job_runner_forget_model(runner, order.model);
    }
    return true;
}

static void serve(struct job_runner *runner)
{
    double swept_at = clock_now();
    for (bool connected = true; connected && !runner->cut_off;) {
        struct pollfd socket = {.fd = WORKER_SOCKET_FD, .events = POLLIN};
        const bool idle = job_runner_is_idle(runner);
        if (inbox.first < inbox.end || poll(&socket, 1, idle ? SWEEP_S * 1000 : 0) > 0) {
            connected = obey(runner);
        } else if (!idle) {
            job_runner_wait(runner, GLANCE_S);
        }
        if (clock_now() - swept_at >= SWEEP_S) {
            swept_at = clock_now();
            job_runner_sweep(runner);
            malloc_trim(0);
        }
    }
}

// Whether each of the devices, which have commas between them, is the CPU or may become it.
static bool all_allow_cpu(const char *devices, bool automatic)
{
    do {
        const struct device_choice choice = device_next_choice(&devices);
        if (words_find(automatic ? "cpu all" : "cpu", choice.text) < 0 &&
            !(automatic && device_turn(choice.text) >= 0)) {
            return false;
        }
    } while (devices);
    return true;
}

// The drivers that were asked cannot be unloaded, so the worker starts again without them.
static void fall_back(char **arguments, const char *why, struct error *err)
{
    const char *again[] = {arguments[0], "cpu", arguments[2], arguments[3], why, NULL};
    execv(arguments[0], (char **)again);
    error_set(err, ERROR_INTERNAL, "cannot start %s: %s", arguments[0], strerror(errno));
}

static struct backend *open_backend(char **arguments, enum culling culling,
                                    struct evaluator *evaluator, struct error *err)
{
    const char *devices = arguments[1];
    const char *gpu_failure = arguments[4];
    if (all_allow_cpu(devices, gpu_failure || !device_may_have_gpu())) {
        return cpu_backend_open(evaluator, culling == CULLING_OFF);
    }
    if (gpu_failure) {
        error_set(err, ERROR_RENDER_FAILED, "%s", gpu_failure);
        return NULL;
    }
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    const char *no_gpu = visible && strstr(visible, "MIG-") ? "a MIG instance cannot draw" : NULL;
    struct backend *backend = gl_backend_open(devices, evaluator, culling == CULLING_OFF, err);
    const bool distrusted = backend && !backend->info->software &&
                            strcmp(arguments[3], "first") == 0 &&
                            !self_test_run(backend, evaluator, err);
    if (distrusted) {
        backend->close(backend);
        backend = NULL;
    }
    if ((distrusted || (!backend && err->code == ERROR_RENDER_FAILED)) &&
        all_allow_cpu(devices, true)) {
        fall_back(arguments, distrusted ? err->message : no_gpu, err);
    }
    return backend;
}

static void list_devices(void)
{
    struct error err;
    puts("cpu: Lenscast's own renderer");
    fflush(stdout);
    if (!device_print_all(&err)) {
        complain(err.message);
    }
}

int main(int count, char **arguments)
{
    struct error err;
    signal(SIGXFSZ, SIG_IGN); // The driver does without its cache of shaders then.
    if (count == 2 && strcmp(arguments[1], "list") == 0) {
        list_devices();
        return EXIT_SUCCESS;
    }
    int culling = count == 4 || count == 5 ? words_find(CULLING_NAMES, arguments[2]) : -1;
    if (culling < 0) {
        return complain("this program is started by lenscast-server");
    }
    prepare_process();
    if (culling == CULLING_PORTABLE) {
        dispatch_instructions = INSTRUCTIONS_PORTABLE;
    }
    const uint8_t *worlds = map_arena(WORKER_WORLDS_FD, PROT_READ);
    uint8_t *frames = map_arena(WORKER_FRAMES_FD, PROT_READ | PROT_WRITE);
    if (!worlds || !frames) {
        return complain("a worker cannot map the shared memory; lower --memory-mb and --reply-mb");
    }
    struct evaluator evaluator;
    evaluator_init(&evaluator, worlds);
    struct backend *backend = open_backend(arguments, culling, &evaluator, &err);
    if (!backend) {
        return complain(err.message);
    }
    if (backend->info->software && strcmp(arguments[3], "lane") != 0) {
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + BACKGROUND_NICENESS);
    }
    struct job_runner runner;
    job_runner_start(&runner,
                     &(struct pipeline_params){.evaluator = &evaluator,
                                               .backend = backend,
                                               .exhaustive = culling == CULLING_OFF,
                                               .frames = frames},
                     count == 5 ? arguments[4] : "");
    serve(&runner);
    job_runner_finish(&runner);
    return EXIT_SUCCESS;
}
