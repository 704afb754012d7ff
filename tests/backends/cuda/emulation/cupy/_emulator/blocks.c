/* Run a kernel's grid block by block, with a fiber for each thread.
 *
 * Kernels are compiled with -fsanitize=thread, which makes each access to memory call a function here. So an access
 * that is misaligned or outside the arrays of the launch is a fault, and so is a race in shared memory. */
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <ucontext.h>

enum { MOST_THREADS = 1024, WARP = 32, STACK = (32 << 10) + 64, SHADOW = 1 << 20, MANY = -1 };
enum State { RUNNABLE, AT_BARRIER, AT_SHUFFLE, DONE };

typedef struct { uintptr_t start, end; } Range;
/* The phase in which a byte of shared memory was last written and last read, and by which thread. */
typedef struct { uint64_t written, read; int writer, reader; } Use;

static struct { jmp_buf start, resume; int fresh; enum State state; uint64_t offered, shown; } fibers[MOST_THREADS];
static char stacks[MOST_THREADS][STACK] __attribute__((aligned(64)));
static Use uses[SHADOW];
static jmp_buf scheduler;
static int created, thread, range_count;
static unsigned block;
static uint64_t phase, first_phase; /* A phase ends at a barrier. */
static void (*kernel)(void **);
static void **arguments;
static const Range *ranges;
static Range shared;
static char fault[200];

static void fail(const char *what, uintptr_t address) {
    snprintf(fault, sizeof fault, "%s (block %u, thread %d, address %#lx)", what, block, thread, (long)address);
    _longjmp(scheduler, 1);
}

static void stop(enum State state) {
    fibers[thread].state = state;
    if (!_setjmp(fibers[thread].resume))
        _longjmp(scheduler, 1);
}

static void fiber(void) {
    if (!_setjmp(fibers[created].start))
        _longjmp(scheduler, 1);
    kernel(arguments);
    stop(DONE);
}

static void create_fiber(void) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[created], .ss_size = STACK};
    makecontext(&context, fiber, 0);
    if (!_setjmp(scheduler))
        setcontext(&context);
    created++;
}

static void resume(int which) {
    const int fresh = fibers[thread = which].fresh;
    fibers[thread].fresh = 0;
    if (!_setjmp(scheduler))
        _longjmp(fresh ? fibers[thread].start : fibers[thread].resume, 1);
}

static int count(int first, int end, enum State state) {
    int found = 0;
    for (int n = first; n < end; n++)
        found += fibers[n].state == state;
    return found;
}

/* Run a warp until each of its threads is done or at a barrier. */
static const char *run_warp(int first, int end, int backwards) {
    for (;;) {
        for (int n = first; n < end; n++) {
            resume(backwards ? first + end - 1 - n : n);
            if (*fault)
                return fault;
        }
        const int shuffling = count(first, end, AT_SHUFFLE);
        if (!shuffling)
            return NULL;
        if (shuffling != WARP)
            return "only some threads of a warp reached a shuffle";
        for (int n = first; n < end; n++)
            fibers[n].shown = fibers[n].offered;
    }
}

static const char *run_block(int threads, int backwards) {
    const int warps = (threads + WARP - 1) / WARP;
    for (int n = 0; n < threads; n++)
        fibers[n].fresh = 1;
    for (first_phase = ++phase;; phase++) {
        for (int warp = 0; warp < warps; warp++) {
            const int first = WARP * (backwards ? warps - 1 - warp : warp);
            const char *failure = run_warp(first, first + WARP < threads ? first + WARP : threads, backwards);
            if (failure)
                return failure;
        }
        const int waiting = count(0, threads, AT_BARRIER);
        if (waiting != threads)
            return waiting ? "only some threads of a block reached a barrier" : NULL;
    }
}

/* Returns what went wrong, if anything. Every other launch runs backwards, so that a reliance on order shows. */
const char *emulated_launch(void (*entry)(void **), void **values, unsigned blocks, int threads, const Range *arrays,
                            int array_count, const Range *shared_memory) {
    static int backwards;
    while (created < threads)
        create_fiber();
    kernel = entry, arguments = values, ranges = arrays, range_count = array_count, shared = *shared_memory;
    *fault = 0;
    backwards = !backwards;
    for (unsigned n = 0; n < blocks; n++) {
        block = backwards ? blocks - 1 - n : n;
        const char *failure = run_block(threads, backwards);
        if (failure)
            return failure;
    }
    return NULL;
}

unsigned emulated_thread(void) { return thread; }
unsigned emulated_block(void) { return block; }
void emulated_barrier(void) { stop(AT_BARRIER); }

uint64_t emulated_shuffle_down(unsigned mask, uint64_t bits, unsigned delta) {
    if (mask != 0xffffffffu || delta >= WARP)
        fail("a shuffle must be over a whole warp", 0);
    fibers[thread].offered = bits;
    stop(AT_SHUFFLE);
    return thread % WARP + delta < WARP ? fibers[thread + delta].shown : bits;
}

static void touch_shared(uintptr_t address, int writes) {
    Use *use = &uses[address % SHADOW];
    if ((use->written == phase && use->writer != thread) || (writes && use->read == phase && use->reader != thread))
        fail("a race in shared memory", address);
    if (writes) {
        use->written = phase, use->writer = thread;
    } else {
        if (use->written < first_phase)
            fail("shared memory was read before it was written", address);
        use->reader = use->read == phase && use->reader != thread ? MANY : thread;
        use->read = phase;
    }
}

static inline void touch(const void *at, size_t size, int writes) {
    const uintptr_t address = (uintptr_t)at;
    if (address - (uintptr_t)stacks[thread] < STACK)
        return;
    if (address % (size < 16 ? size : 16))
        fail("a misaligned access", address);
    if (shared.start <= address && address + size <= shared.end)
        return touch_shared(address, writes);
    for (int n = 0; n < range_count; n++)
        if (ranges[n].start <= address && address + size <= ranges[n].end)
            return;
    fail("an access outside the arrays", address);
}

#define HOOKS(size) \
    void __tsan_read##size(void *at) { touch(at, size, 0); } \
    void __tsan_write##size(void *at) { touch(at, size, 1); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void *at, size_t size) { touch(at, size, 0); }
void __tsan_write_range(void *at, size_t size) { touch(at, size, 1); }
void __tsan_init(void) {}
