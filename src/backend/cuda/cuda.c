/* The CUDA device.
 *
 * A routine's first runs are plain launches. One that keeps coming back is captured as a graph,
 * and from then on a run patches the launches whose arguments changed and replays the graph. Either
 * way, each of our kernels may start while the one before it is running (see text/cuda.cu). */
#include "backend/backends.h"

#include "backend/cuda/compiler.h"
#include "backend/cuda/cublas.h"
#include "backend/cuda/driver.h"
#include "backend/gpu/failure.h"

#include <stdio.h>
#include <string.h>

enum {
    PARAMETER_BYTES = 4096,
    MIN_GRAPH_STEPS = 3,
    MAX_PATIENCE = 64,
};

struct fence {
    CUevent event;
    int64_t *faults; /* pinned host memory, which kernels write directly */
    size_t fault_count, fault_capacity;
    /* Of a run that stopped part-way. It may have overwritten inputs, so submit cannot report it:
     * that would invite another try. */
    failure failure;
};

struct queue {
    CUstream stream;
    void *scratch, *workspace;
    fence fences[MAX_FENCES];
    size_t submitted;
};

/* What CUDA adds to a step. */
typedef struct cuda_step {
    product *product;     /* of a gemm */
    CUgraphNode nodes[2]; /* its launches in the graph, if they can be patched */
    int launches, splits; /* when they were captured */
} cuda_step;

struct routine {
    gpu_routine base;
    queue *queue;
    cuda_step *steps;
    CUgraph graph;
    CUgraphExec executable;
    int calm_runs; /* in a row, in which a graph would have needed only patches */
    int patience;  /* how many of those earn a graph; it doubles when one is wasted */
    int replays;   /* of this graph, counted up to MAX_PATIENCE */
};

static gpu_target target;
static bool overlaps_kernels;

/* ---- Queues and fences ---- */

static void queue_free(queue *q) {
    driver_enter();
    for (fence *f = q->fences; f < q->fences + MAX_FENCES; f++) {
        if (f->event) driver->cuEventDestroy(f->event);
        if (f->faults) driver->cuMemFreeHost(f->faults);
    }
    if (q->stream) driver->cuStreamDestroy(q->stream);
    if (q->scratch) driver_release(q->scratch, SCRATCH_BYTES);
    if (q->workspace) driver_release(q->workspace, WORKSPACE_BYTES);
    driver_leave(FR_OK);
    free(q);
}

static fr_status start_queue(queue *q) {
    TRY(DRIVER(cuStreamCreate, &q->stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < MAX_FENCES; i++)
        TRY(DRIVER(cuEventCreate, &q->fences[i].event, CU_EVENT_DISABLE_TIMING));
    return driver_allocate(SCRATCH_BYTES, &q->scratch);
}

static fr_status queue_new(queue **result) {
    queue *q = allocate_zeroed(1, sizeof *q);
    if (!q) return FR_ERROR_MEMORY;
    driver_enter();
    fr_status status = driver_leave(start_queue(q));
    if (status == FR_OK)
        *result = q;
    else
        queue_free(q);
    return status;
}

static fr_status clear_faults(fence *f, size_t fault_count) {
    if (fault_count > f->fault_capacity) {
        size_t capacity = MAX(2 * fault_count, 512);
        void *faults;
        TRY(DRIVER(cuMemAllocHost, &faults, capacity * sizeof *f->faults));
        if (f->faults) driver->cuMemFreeHost(f->faults);
        f->faults = faults;
        f->fault_capacity = capacity;
    }
    f->fault_count = fault_count;
    if (fault_count) memset(f->faults, 0, fault_count * sizeof *f->faults);
    return FR_OK;
}

/* A failure counts as done, so that fence_finish reports it. */
static bool fence_done(fence *f) {
    if (f->failure.status != FR_OK) return true;
    driver_enter();
    CUresult result = driver->cuEventQuery(f->event);
    driver_leave(FR_OK);
    return result != CUDA_ERROR_NOT_READY;
}

static fr_status fence_finish(fence *f, int64_t *faults) {
    TRY(failure_report(&f->failure));
    driver_enter();
    TRY(driver_leave(DRIVER(cuEventSynchronize, f->event)));
    if (f->fault_count) memcpy(faults, f->faults, f->fault_count * sizeof *faults);
    return FR_OK;
}

/* ---- Launching ---- */

typedef struct parameters {
    void *items[KERNEL_MAX_ACCESSES + 3];
} parameters;

static CUDA_KERNEL_NODE_PARAMS describe_launch(const step *s, int launch, parameters *list) {
    for (int i = 0; i < s->pointer_count; i++) list->items[i] = &s->pointers[i];
    list->items[s->pointer_count] = s->offsets;
    return (CUDA_KERNEL_NODE_PARAMS){.func = pipeline_function(s->pipeline),
                                     .gridDimX = s->blocks,
                                     .gridDimY = step_splits(s, launch),
                                     .gridDimZ = 1,
                                     .blockDimX = s->threads,
                                     .blockDimY = 1,
                                     .blockDimZ = 1,
                                     .kernelParams = list->items};
}

/* A routine's first kernel never starts early, since what is steady in this routine may have been
 * written by the last. Nor does one that follows a library's. */
static fr_status launch_kernel(const routine *r, size_t index, int launch) {
    const step *s = &r->base.steps[index];
    parameters list;
    CUDA_KERNEL_NODE_PARAMS k = describe_launch(s, launch, &list);
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    bool follows_ours = launch > 0 || (index > 0 && s[-1].pipeline);
    CUlaunchConfig config = {k.gridDimX,
                             k.gridDimY,
                             1,
                             k.blockDimX,
                             1,
                             1,
                             .hStream = r->queue->stream,
                             .attrs = &early,
                             .numAttrs = overlaps_kernels && follows_ours};
    return DRIVER(cuLaunchKernelEx, &config, k.func, k.kernelParams, NULL);
}

static fr_status find_captured_node(CUstream stream, CUgraphNode *node) {
    CUstreamCaptureStatus status;
    const CUgraphNode *last;
    const CUgraphEdgeData *edges;
    size_t last_count = 0;
    TRY(DRIVER(cuStreamGetCaptureInfo, stream, &status, NULL, NULL, &last, &edges, &last_count));
    *node = last_count == 1 ? last[0] : NULL;
    return FR_OK;
}

static fr_status launch_steps(routine *r, bool capturing) {
    queue *q = r->queue;
    for (size_t i = 0; i < r->base.step_count; i++) {
        const step *s = &r->base.steps[i];
        cuda_step *extra = &r->steps[i];
        *extra =
            (cuda_step){.product = extra->product, .launches = s->launches, .splits = s->splits};
        if (!s->pipeline) TRY(product_launch(extra->product, s, q->workspace, q->stream));
        for (int launch = 0; launch < s->launches; launch++) {
            TRY(launch_kernel(r, i, launch));
            if (capturing) TRY(find_captured_node(q->stream, &extra->nodes[launch]));
        }
    }
    return FR_OK;
}

/* ---- Graphs ---- */

/* The driver keeps a graph that is in flight until it is done. */
static void drop_graph(routine *r) {
    if (r->executable) driver->cuGraphExecDestroy(r->executable);
    if (r->graph) driver->cuGraphDestroy(r->graph);
    if (r->calm_runs > r->patience)
        r->patience = r->replays < MAX_PATIENCE ? MIN(2 * r->patience, MAX_PATIENCE) : 1;
    r->executable = NULL;
    r->graph = NULL;
    r->calm_runs = r->replays = 0;
}

static fr_status capture_graph(routine *r) {
    CUstream stream = r->queue->stream;
    TRY(DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    fr_status status = launch_steps(r, true);
    CUresult ended = driver->cuStreamEndCapture(stream, &r->graph);
    TRY(status);
    TRY(driver_status("cuStreamEndCapture", ended));
    return DRIVER(cuGraphInstantiateWithFlags, &r->executable, r->graph, 0);
}

/* A patch cannot add a launch or take one away, nor reshape a cluster. */
static bool fits_nodes(const step *s, const cuda_step *captured) {
    return s->launches == captured->launches && captured->nodes[s->launches - 1] &&
           (s->launches == 2 || s->splits == captured->splits);
}

/* A library's launches are opaque. */
static bool patches_suffice(const routine *r) {
    for (size_t i = 0; i < r->base.step_count; i++) {
        const step *s = &r->base.steps[i];
        if (s->changed && (!s->pipeline || (r->executable && !fits_nodes(s, &r->steps[i]))))
            return false;
    }
    return true;
}

static fr_status patch_graph(const routine *r) {
    for (size_t i = 0; i < r->base.step_count; i++) {
        const step *s = &r->base.steps[i];
        for (int launch = 0; s->changed && launch < s->launches; launch++) {
            parameters list;
            CUDA_KERNEL_NODE_PARAMS k = describe_launch(s, launch, &list);
            TRY(DRIVER(cuGraphExecKernelNodeSetParams, r->executable, r->steps[i].nodes[launch],
                       &k));
        }
    }
    return FR_OK;
}

/* Leaves the routine with a graph that is up to date, or with none. Plain launches always work, so
 * a failure here is not the run's. */
static void update_graph(routine *r) {
    bool ready = patches_suffice(r);
    if (ready && r->executable)
        ready = patch_graph(r) == FR_OK;
    else if (ready && r->base.step_count >= MIN_GRAPH_STEPS && r->calm_runs++ >= r->patience)
        ready = capture_graph(r) == FR_OK;
    if (!ready) drop_graph(r);
    for (size_t i = 0; i < r->base.step_count; i++) r->base.steps[i].changed = false;
}

/* ---- Routines ---- */

static void routine_free(routine *r) {
    driver_enter();
    drop_graph(r);
    for (size_t i = 0; r->steps && i < r->base.step_count; i++) product_free(r->steps[i].product);
    driver_leave(FR_OK);
    gpu_routine_destroy(&r->base);
    free(r->steps);
    free(r);
}

static fr_status routine_new(queue *q, size_t kernel_count, routine **result) {
    routine *r = allocate(sizeof *r);
    if (!r) return FR_ERROR_MEMORY;
    *r = (routine){
        .queue = q, .steps = allocate_zeroed(kernel_count, sizeof(cuda_step)), .patience = 1};
    if (!r->steps || gpu_routine_init(&r->base, &target, kernel_count) != FR_OK) {
        routine_free(r);
        return FR_ERROR_MEMORY;
    }
    *result = r;
    return FR_OK;
}

static fr_status routine_set(routine *r, size_t index, const kernel *k) {
    product_free(r->steps[index].product);
    r->steps[index].product = NULL;
    return gpu_routine_set(&r->base, index, k);
}

static fr_status prepare_products(routine *r) {
    for (size_t i = 0; i < r->base.step_count; i++) {
        if (r->base.steps[i].pipeline || r->steps[i].product) continue;
        if (!r->queue->workspace) TRY(driver_allocate(WORKSPACE_BYTES, &r->queue->workspace));
        TRY(product_new(r->base.steps[i].kernel, &r->steps[i].product));
    }
    return FR_OK;
}

static fr_status run(routine *r, const bindings *b, fence **result) {
    queue *q = r->queue;
    fence *f = &q->fences[q->submitted % MAX_FENCES];
    TRY(clear_faults(f, b->fault_count));
    TRY(gpu_routine_bind(&r->base, b, f->faults, q->scratch));
    TRY(prepare_products(r));
    update_graph(r);
    if (r->executable && r->replays < MAX_PATIENCE) r->replays++;
    fr_status status =
        r->executable ? DRIVER(cuGraphLaunch, r->executable, q->stream) : launch_steps(r, false);
    if (status == FR_OK) status = DRIVER(cuEventRecord, f->event, q->stream);
    failure_keep(&f->failure, status);
    if (status != FR_OK) driver->cuStreamSynchronize(q->stream);
    q->submitted++;
    *result = f;
    return FR_OK;
}

static fr_status submit(routine *r, const bindings *b, bool wait_next, fence **result) {
    (void)wait_next;
    driver_enter();
    return driver_leave(run(r, b, result));
}

/* ---- The device ---- */

static fr_status load(blob binary, const char *entry, void **function) {
    CUmodule module;
    CUfunction found = NULL;
    driver_enter();
    fr_status status = DRIVER(cuModuleLoadData, &module, binary.data);
    if (status == FR_OK) {
        status = DRIVER(cuModuleGetFunction, &found, module, entry);
        if (status != FR_OK) driver->cuModuleUnload(module);
    }
    *function = found;
    return driver_leave(status);
}

static void unload(void *function) {
    CUmodule module;
    driver_enter();
    if (driver->cuFuncGetModule(&module, function) == CUDA_SUCCESS) driver->cuModuleUnload(module);
    driver_leave(FR_OK);
}

fr_status cuda_open(const device **result) {
    static char description[192];
    static device cuda = {.id = FR_CUDA,
                          .is_default = true,
                          .allocate = driver_allocate,
                          .release = driver_release,
                          .upload = driver_upload,
                          .download = driver_download,
                          .queue_new = queue_new,
                          .queue_free = queue_free,
                          .routine_new = routine_new,
                          .routine_set = routine_set,
                          .routine_free = routine_free,
                          .submit = submit,
                          .fence_done = fence_done,
                          .fence_finish = fence_finish};
    gpu_facts gpu;
    TRY(driver_open(&gpu));
    TRY(compiler_open(gpu.architecture, gpu.multiprocessors, &target));
    target.load = load;
    target.unload = unload;
    overlaps_kernels = gpu.architecture >= 90;
    snprintf(description, sizeof description, "%s (sm_%d, %d multiprocessors)", gpu.name,
             gpu.architecture, gpu.multiprocessors);
    cuda.info = (fr_device_info){description, gpu.memory_bytes};
    cuda.limits = gpu_limits(&target, PARAMETER_BYTES / sizeof(void *), PARAMETER_BYTES, true);
    *result = &cuda;
    return FR_OK;
}
