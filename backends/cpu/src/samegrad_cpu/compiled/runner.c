/* Walk a program's table of steps. */

typedef struct {
    i64 threads, steps;
    i64 bad_index; /* set when a check fails */
} Program;

/* Returns -1, or the number of the step whose check failed. `durations`, if any, gets each step's nanoseconds. */
int sg_run(Program *program, char *const *bases, i64 *durations) {
    Run run = {.bases = bases};
    const Step *step = (const Step *)(program + 1);
    for (int number = 0; number < program->steps; number++) {
        const i64 start = durations ? nanoseconds() : 0;
        run_tasks(step, &run, program->threads);
        if (durations) durations[number] = nanoseconds() - start;
        if (run.failed) {
            program->bad_index = run.bad_index;
            return number;
        }
        step = (const Step *)((const i64 *)step + step->words);
    }
    return -1;
}

typedef void Rows(char *const *data, const i64 *outer, const i64 *inner, i64 rows, i64 columns, const i64 *scalars);

typedef struct {
    Step head;
    i64 function; /* a Rows */
    i64 axes, operands, split, chunk, band;
    struct { Address start; i64 task_stride; } operand[];
    /* Then shape[axes], strides[axes][operands] and the scalars. */
} Sweep;

static void sweep_axes(const Sweep *sweep, i64 axes, const i64 *shape, const i64 *strides, char *const *start) {
    const i64 operands = sweep->operands;
    char *data[operands];
    if (axes == 2) {
        Rows *const function = (Rows *)(intptr_t)sweep->function;
        const i64 *const inner = strides + operands, *const scalars = inner + operands;
        for (i64 column = 0; column < shape[1]; column += sweep->band) {
            for (i64 n = 0; n < operands; n++) data[n] = start[n] + column * inner[n];
            function(data, strides, inner, shape[0], smaller(sweep->band, shape[1] - column), scalars);
        }
        return;
    }
    for (i64 i = 0; i < shape[0]; i++) {
        for (i64 n = 0; n < operands; n++) data[n] = start[n] + i * strides[n];
        sweep_axes(sweep, axes - 1, shape + 1, strides + operands, data);
    }
}

void sg_sweep(const Step *step, Run *run, i64 task, i64 thread) {
    const Sweep *const sweep = (const Sweep *)step;
    const i64 *const whole = (const i64 *)(sweep->operand + sweep->operands);
    i64 shape[sweep->axes];
    for (i64 axis = 0; axis < sweep->axes; axis++) {
        shape[axis] = axis == sweep->split ? smaller(sweep->chunk, whole[axis] - task * sweep->chunk) : whole[axis];
    }
    char *data[sweep->operands];
    for (i64 n = 0; n < sweep->operands; n++) {
        data[n] = resolve(run, sweep->operand[n].start) + task * sweep->operand[n].task_stride;
    }
    sweep_axes(sweep, sweep->axes, shape, whole + sweep->axes, data);
}
