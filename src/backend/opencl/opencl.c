/* The OpenCL device. A run enqueues its steps in order, and then the event that is its fence. */
#include "backend/backends.h"

#include "backend/gpu/failure.h"
#include "backend/opencl/clblast.h"

#include <pthread.h>
#include <string.h>

enum { ARGUMENT_BYTES = 4096, METAL_BUFFERS = 31 };

struct fence {
    cl_event event;
    void *device_faults;
    size_t fault_count, fault_capacity;
    bool faults_are_zero; /* as every run without an error leaves them */
    /* Of a run that stopped part-way. It may have overwritten inputs, so submit cannot report it:
     * that would invite another try. */
    failure failure;
};

struct queue {
    cl_command_queue commands;
    void *scratch;
    fence fences[MAX_FENCES];
    size_t submitted;
};

struct routine {
    gpu_routine base;
    queue *queue;
    kernel **stand_ins; /* for each step: the gemv that runs in place of its gemm, if any */
};

static gpu_target target;

/* ---- Queues and fences ---- */

static void free_faults(fence *f) {
    if (f->device_faults) opencl->clReleaseMemObject(f->device_faults);
    *f = (fence){0};
}

static void queue_free(queue *q) {
    for (int i = 0; i < MAX_FENCES; i++) free_faults(&q->fences[i]);
    if (q->scratch) runtime_release(q->scratch, SCRATCH_BYTES);
    if (q->commands) opencl->clReleaseCommandQueue(q->commands);
    free(q);
}

static fr_status queue_new(queue **result) {
    queue *q = allocate_zeroed(1, sizeof *q);
    if (!q) return FR_ERROR_MEMORY;
    fr_status status = runtime_new_queue(&q->commands);
    if (status == FR_OK) status = runtime_allocate(SCRATCH_BYTES, &q->scratch);
    if (status == FR_OK)
        *result = q;
    else
        queue_free(q);
    return status;
}

static fr_status reserve_faults(fence *f, size_t fault_count) {
    if (fault_count > f->fault_capacity) {
        free_faults(f);
        TRY(runtime_allocate(2 * fault_count * sizeof(int64_t), &f->device_faults));
        f->fault_capacity = 2 * fault_count;
    }
    f->fault_count = fault_count;
    return FR_OK;
}

/* A failure counts as done, so that fence_finish reports it. */
static bool fence_done(fence *f) {
    if (f->failure.status != FR_OK) return true;
    cl_int state = CL_COMPLETE;
    opencl->clGetEventInfo(f->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

static fr_status fence_finish(fence *f, int64_t *faults) {
    TRY(failure_report(&f->failure));
    fr_status status = OPENCL(clWaitForEvents, 1, &f->event);
    opencl->clReleaseEvent(f->event);
    if (status != FR_OK || !f->fault_count) return status;
    /* Not on the run's own queue, where the read would hold up the runs behind it. */
    TRY(runtime_download(faults, (address){f->device_faults, 0}, f->fault_count * sizeof *faults));
    f->faults_are_zero = true;
    for (size_t i = 0; i < f->fault_count; i++) f->faults_are_zero &= faults[i] == 0;
    return FR_OK;
}

/* ---- Launching ---- */

static fr_status enqueue_kernel(const step *s, cl_mem argument_buffer, cl_command_queue commands) {
    cl_kernel function = pipeline_function(s->pipeline);
    for (int i = 0; i < s->pointer_count; i++)
        TRY(OPENCL(clSetKernelArg, function, i, sizeof(cl_mem), &s->pointers[i]));
    if (argument_buffer)
        TRY(OPENCL(clSetKernelArg, function, s->pointer_count, sizeof(cl_mem), &argument_buffer));
    else
        TRY(OPENCL(clSetKernelArg, function, s->pointer_count, s->argument_bytes, s->offsets));
    for (int launch = 0; launch < s->launches; launch++) {
        size_t all[] = {s->blocks * s->threads, step_splits(s, launch)}, group[] = {s->threads, 1};
        TRY(OPENCL(clEnqueueNDRangeKernel, commands, function, 2, NULL, all, group, 0, NULL, NULL));
    }
    return FR_OK;
}

/* A cl_kernel holds its arguments until it is enqueued, and all queues share it. */
static fr_status launch_kernel(const step *s, cl_command_queue commands) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    cl_mem argument_buffer = NULL;
    if (s->argument_bytes > target.inline_bytes)
        TRY(runtime_copy_to_buffer(s->offsets, s->argument_bytes, &argument_buffer));
    pthread_mutex_lock(&lock);
    fr_status status = enqueue_kernel(s, argument_buffer, commands);
    pthread_mutex_unlock(&lock);
    if (argument_buffer) opencl->clReleaseMemObject(argument_buffer);
    return status;
}

static fr_status enqueue_run(const routine *r, fence *f) {
    cl_command_queue commands = r->queue->commands;
    int64_t zero = 0;
    if (f->fault_count && !f->faults_are_zero)
        TRY(OPENCL(clEnqueueFillBuffer, commands, f->device_faults, &zero, sizeof zero, 0,
                   f->fault_capacity * sizeof zero, 0, NULL, NULL));
    if (f->fault_count) f->faults_are_zero = false;
    for (const step *s = r->base.steps; s < r->base.steps + r->base.step_count; s++)
        TRY(s->pipeline ? launch_kernel(s, commands) : clblast_launch(s, commands));
    return OPENCL(clEnqueueMarkerWithWaitList, commands, 0, NULL, &f->event);
}

static fr_status submit(routine *r, const bindings *b, bool wait_next, fence **result) {
    (void)wait_next;
    queue *q = r->queue;
    fence *f = &q->fences[q->submitted % MAX_FENCES];
    TRY(reserve_faults(f, b->fault_count));
    TRY(gpu_routine_bind(&r->base, b, f->device_faults, q->scratch));
    failure_keep(&f->failure, enqueue_run(r, f));
    if (f->failure.status != FR_OK) opencl->clFinish(q->commands);
    opencl->clFlush(q->commands);
    q->submitted++;
    *result = f;
    return FR_OK;
}

/* ---- Routines ---- */

static void routine_free(routine *r) {
    for (size_t i = 0; i < r->base.step_count; i++) free(r->stand_ins[i]);
    gpu_routine_destroy(&r->base);
    free(r->stand_ins);
    free(r);
}

static fr_status routine_new(queue *q, size_t kernel_count, routine **result) {
    routine *r = allocate(sizeof *r);
    if (!r) return FR_ERROR_MEMORY;
    *r = (routine){.queue = q, .stand_ins = allocate_zeroed(kernel_count, sizeof(kernel *))};
    if (!r->stand_ins || gpu_routine_init(&r->base, &target, kernel_count) != FR_OK) {
        routine_free(r);
        return FR_ERROR_MEMORY;
    }
    *result = r;
    return FR_OK;
}

static fr_status routine_set(routine *r, size_t index, const kernel *k) {
    kernel *stand_in = NULL;
    if (k->skeleton == SKELETON_GEMM && clblast_takes(k))
        TRY(clblast_prepare(k));
    else if (k->skeleton == SKELETON_GEMM && !(stand_in = gemm_as_gemv(k)))
        return FR_ERROR_MEMORY;
    fr_status status = gpu_routine_set(&r->base, index, stand_in ? stand_in : k);
    free(status == FR_OK ? r->stand_ins[index] : stand_in);
    if (status == FR_OK) r->stand_ins[index] = stand_in;
    return status;
}

/* ---- The device ---- */

fr_status opencl_open(const device **result) {
    static opencl_facts facts;
    static device cl = {.id = FR_OPENCL,
                        .allocate = runtime_allocate,
                        .release = runtime_release,
                        .upload = runtime_upload,
                        .download = runtime_download,
                        .queue_new = queue_new,
                        .queue_free = queue_free,
                        .routine_new = routine_new,
                        .routine_set = routine_set,
                        .routine_free = routine_free,
                        .submit = submit,
                        .fence_done = fence_done,
                        .fence_finish = fence_finish};
    const char *limits = getenv("FERRULE_OPENCL_LIMITS");
    bool as_metal = limits && strcmp(limits, "metal") == 0;
    if (limits && *limits && !as_metal)
        return fr_fail(FR_ERROR_DEVICE,
                       "FERRULE_OPENCL_LIMITS is \"%s\", and can only be \"metal\"", limits);
    TRY(runtime_open(&facts, &target));
    cl.info = (fr_device_info){facts.description, facts.memory_bytes};
    cl.is_default = facts.is_gpu;
    cl.limits = gpu_limits(&target, as_metal ? METAL_BUFFERS : INT32_MAX, ARGUMENT_BYTES,
                           facts.float64 && !as_metal);
    /* Each pass adds barriers, and PoCL's time to compile them grows steeply: minutes for eight. */
    if (!facts.is_gpu) cl.limits.reductions = 3;
    *result = &cl;
    return FR_OK;
}
