/* The table of steps that steps.py writes. Every field is one 64-bit word, and strides count bytes. */
#include <stddef.h>
#include <string.h>

typedef struct { i64 base, offset; } Address;

/* The state of one call of a program. */
typedef struct {
    char *const *bases;
    int failed;
    i64 bad_index;
} Run;

/* The head of a step. Its own fields follow. */
typedef struct {
    i64 function; /* a Task */
    i64 words;    /* from here to the next step */
    i64 tasks;
} Step;

/* The tasks of a step may run in any order. Two that run at the same time have different `thread` numbers. */
typedef void Task(const Step *step, Run *run, i64 task, i64 thread);

SG_FUNCTION char *resolve(const Run *run, Address address) { return run->bases[address.base] + address.offset; }
SG_FUNCTION i64 smaller(i64 x, i64 y) { return x < y ? x : y; }
