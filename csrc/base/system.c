#include "base/system.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "base/shape.h"

// Reads up to two numbers from a cgroup file. A missing file, "max" and -1 all leave no positive number.
static void read_numbers(const char *mount, const char *group, const char *name, int64_t numbers[2]) {
    char path[2 * PATH_MAX], line[64];
    snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
    numbers[0] = numbers[1] = 0;
    FILE *file = fopen(path, "re");
    if (!file) return;
    if (fgets(line, sizeof line, file)) {
        char *rest;
        numbers[0] = strtoll(line, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    fclose(file);
}

// The tightest quota, in CPUs, of a cgroup and its ancestors.
static int64_t group_quota(char *group, bool is_version_2) {
    int64_t cpus = INT_MAX;
    for (;;) {
        int64_t quota[2];
        if (is_version_2) {
            read_numbers("/sys/fs/cgroup", group, "cpu.max", quota);
        } else {
            int64_t period[2];
            read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", quota);
            read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", period);
            quota[1] = period[0];
        }
        if (quota[0] > 0 && quota[1] > 0) cpus = min_i64(cpus, ceil_div(quota[0], quota[1]));
        char *last_slash = strrchr(group, '/');
        if (!last_slash) return cpus;
        *last_slash = '\0';
    }
}

int usable_cpus(void) {
    cpu_set_t allowed;
    int64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : get_nprocs();
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return (int)cpus;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {  // Each line is "id:controllers:path".
        line[strcspn(line, "\n")] = '\0';
        const bool is_version_2 = strncmp(line, "0::", 3) == 0;
        char *group = strchr(line, '/');
        if (group && (is_version_2 || strstr(line, "cpu:") || strstr(line, "cpu,"))) {
            cpus = min_i64(cpus, group_quota(group, is_version_2));
        }
    }
    fclose(groups);
    return (int)cpus;
}

size_t total_memory(void) {
    struct sysinfo info;
    sysinfo(&info);
    return (info.totalram + info.totalswap) * info.mem_unit;
}

static int64_t nanoseconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int64_t monotonic_nanoseconds(void) { return nanoseconds_on(CLOCK_MONOTONIC); }
int64_t coarse_nanoseconds(void) { return nanoseconds_on(CLOCK_MONOTONIC_COARSE); }

bool start_thread(void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    const bool has_started = pthread_create(&thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}
