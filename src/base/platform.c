/* The platform calls for Linux. */
#include "base/platform.h"

#include "base/memory.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LINE_BYTES = 512, HUGE_PAGE = 2 << 20, REGION_BYTES = 32 << 20 };

/* Copies what follows `prefix` on the first line of a file that starts with it. */
static bool read_line(const char *path, const char *prefix, char rest[LINE_BYTES]) {
    FILE *file = fopen(path, "re");
    if (!file) return false;
    size_t skip = strlen(prefix);
    bool found = false;
    while (!found && fgets(rest, LINE_BYTES, file)) found = strncmp(rest, prefix, skip) == 0;
    fclose(file);
    if (!found) return false;
    rest[strcspn(rest, "\n")] = '\0';
    memmove(rest, rest + skip, strlen(rest + skip) + 1);
    return true;
}

/* The number in a file, divided by the second if there are two; not positive if there is none. */
static double read_number(const char *path) {
    char line[LINE_BYTES], *rest;
    if (!read_line(path, "", line)) return 0;
    double number = strtod(line, &rest), divisor = strtod(rest, NULL);
    return divisor > 0 ? number / divisor : number;
}

static double tighter(double limit, double other) {
    return other > 0 && other < limit ? other : limit;
}

/* Lowers `limit` to what the setting says for our control group, or for any above it. */
static double group_limit(const char *setting, double limit) {
    char group[LINE_BYTES], path[2 * LINE_BYTES];
    if (!read_line("/proc/self/cgroup", "0::", group)) return limit;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, setting);
        limit = tighter(limit, read_number(path));
    }
    return limit;
}

int platform_cores(void) {
    cpu_set_t allowed;
    bool masked = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    double cores = masked ? CPU_COUNT(&allowed) : (double)sysconf(_SC_NPROCESSORS_ONLN);
    cores = group_limit("cpu.max", cores);
    double period = read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us"); /* version 1 */
    if (period > 0)
        cores = tighter(cores, read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") / period);
    return MAX((int)(cores + 0.5), 1);
}

size_t platform_memory_bytes(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    bytes = tighter(bytes, read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
    return (size_t)group_limit("memory.max", bytes);
}

size_t platform_cache_bytes(void) {
    double kilobytes = read_number("/sys/devices/system/cpu/cpu0/cache/index3/size");
    return kilobytes > 0 ? (size_t)kilobytes << 10 : (size_t)16 << 20;
}

void platform_cpu_model(char *name, size_t size) {
    char line[LINE_BYTES];
    snprintf(name, size, "%s", read_line("/proc/cpuinfo", "model name\t: ", line) ? line : "CPU");
}

bool platform_may_have_gpu(void) {
    static const char *const nodes[] = {"/dev/dri",       "/dev/nvidiactl", "/dev/kfd",
                                        "/dev/dxg",       "/dev/mali0",     "/dev/kgsl-3d0",
                                        "/dev/nvhost-gpu"};
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        if (access(nodes[i], F_OK) == 0) return true;
    return false;
}

static size_t whole_pages(size_t bytes) {
    return (size_t)round_up((int64_t)bytes, sysconf(_SC_PAGESIZE));
}

void *platform_map(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static char *map_aligned(size_t length) {
    char *start = platform_map(length + HUGE_PAGE);
    if (!start) return NULL;
    size_t head = -(uintptr_t)start % HUGE_PAGE;
    if (head) munmap(start, head);
    munmap(start + head + length, HUGE_PAGE - head);
    madvise(start + head, length, MADV_HUGEPAGE); /* only advice, so it may fail */
    return start + head;
}

/* Cuts pieces from the front of a region. Each is later unmapped by itself, so nothing is tracked.
 */
static char *map_shared_out(size_t length) {
    static char *next;
    static size_t left;
    if (left < length) {
        if (left) munmap(next, left);
        next = map_aligned(REGION_BYTES);
        left = next ? REGION_BYTES : 0;
        if (!next) return NULL;
    }
    next += length;
    left -= length;
    return next - length;
}

void *platform_map_huge(size_t bytes) {
    static atomic_flag cutting =
        ATOMIC_FLAG_INIT; /* never waited for, so a fork cannot hang on it */
    if (bytes > INT64_MAX / 2) return NULL;
    size_t length = whole_pages(bytes);
    char *piece = NULL;
    if (length <= REGION_BYTES / 4 && !atomic_flag_test_and_set(&cutting)) {
        piece = map_shared_out(length);
        atomic_flag_clear(&cutting);
    }
    return piece ? piece : map_aligned(length);
}

void platform_unmap(void *memory, size_t bytes) {
    munmap(memory, whole_pages(bytes));
}

bool platform_thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *with) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, main, with) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) pthread_setname_np(*thread, name);
    return started;
}

void beacon_advance(beacon *b, uint32_t amount) {
    atomic_fetch_add(&b->value, amount);
    if (atomic_load(&b->sleepers))
        syscall(SYS_futex, &b->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Watches the value for some microseconds. */
static bool changes_soon(beacon *b, uint32_t seen) {
    for (int i = 0; i < 256; i++) {
        if (atomic_load(&b->value) != seen) return true;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("isb");
#endif
    }
    return false;
}

uint32_t beacon_wait(beacon *b, uint32_t seen, int64_t spin_ns) {
    if (spin_ns && !changes_soon(b, seen)) {
        /* The thread that we wait for may need this very core. */
        for (int64_t end = now_ns() + spin_ns; now_ns() < end && !changes_soon(b, seen);)
            sched_yield();
    }
    uint32_t value;
    while ((value = atomic_load(&b->value)) == seen) {
        atomic_fetch_add(&b->sleepers, 1);
        syscall(SYS_futex, &b->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
        atomic_fetch_sub(&b->sleepers, 1);
    }
    return value;
}
