#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/cgroup.h"
#include "unit.h"

// The limits here are lower than any real ones, which count too.
static char top[32];

// An "@" in `text` stands for the made-up tree's top.
static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", top, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (; *text; text++) {
        fputs(*text == '@' ? top : (char[]){*text, '\0'}, file);
    }
    fclose(file);
}

static int make_tree(void **state)
{
    (void)state;
    snprintf(top, sizeof top, "/tmp/cgroup-XXXXXX");
    return mkdtemp(top) == NULL;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_tree(void **state)
{
    (void)state;
    return nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void expect(double bytes, double cores)
{
    struct cgroup_limits limits = cgroup_read_limits(top);
    assert_true(limits.bytes == bytes);
    assert_true(limits.cores == cores);
}

TEST(version_2_takes_the_lowest_ancestor)
{
    put("cgroup", "0::/jobs/ours/step\n");
    put("mountinfo", "30 20 0:26 / @/tree rw,nosuid shared:4 - cgroup2 cgroup2 rw\n");
    put("tree/jobs/memory.max", "9000\n");
    put("tree/jobs/cpu.max", "max 100000\n");
    put("tree/jobs/ours/memory.max", "max\n");
    put("tree/jobs/ours/cpu.max", "1000 128000\n");
    put("tree/jobs/theirs/memory.max", "10\n");
    expect(9000, 1.0 / 128);
    put("tree/jobs/ours/step/memory.high", "8000\n");
    expect(8000, 1.0 / 128);
}

TEST(version_1_has_a_tree_for_each_controller)
{
    put("cgroup", "5:cpuset:/other\n4:memory:/slurm/job\n2:cpu,cpuacct:/batch/job\n0::/\n");
    put("mountinfo", "31 20 0:27 / @/cpuset rw - cgroup cgroup rw,cpuset\n"
                     "32 20 0:28 / @/memory rw - cgroup cgroup rw,memory\n"
                     "33 20 0:29 / @/cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("memory/slurm/memory.limit_in_bytes", "7000\n");
    put("memory/slurm/job/memory.limit_in_bytes", "8000\n");
    put("memory/other/memory.limit_in_bytes", "10\n");
    put("cpu/batch/cpu.cfs_quota_us", "1000\n");
    put("cpu/batch/cpu.cfs_period_us", "256000\n");
    put("cpu/batch/job/cpu.cfs_quota_us", "-1\n");
    put("cpu/batch/job/cpu.cfs_period_us", "100000\n");
    expect(7000, 1.0 / 256);
}

TEST(a_container_sees_only_its_own_branch)
{
    put("cgroup", "4:memory:/pods/one/inner\n");
    put("mountinfo", "32 20 0:28 /pods/one @/memory ro - cgroup cgroup rw,memory\n"
                     "33 20 0:28 /pods/on @/near ro - cgroup cgroup rw,memory\n");
    put("memory/inner/memory.limit_in_bytes", "6000\n");
    put("near/memory.limit_in_bytes", "10\n");
    assert_true(cgroup_read_limits(top).bytes == 6000);
    put("memory/inner/memory.stat", "cache 1\nhierarchical_memory_limit 5000\nrss 2\n");
    assert_true(cgroup_read_limits(top).bytes == 5000);
}

int main(void)
{
#define IN_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_tree, remove_tree)
    const struct CMUnitTest tests[] = {
        IN_A_TREE(version_2_takes_the_lowest_ancestor),
        IN_A_TREE(version_1_has_a_tree_for_each_controller),
        IN_A_TREE(a_container_sees_only_its_own_branch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
