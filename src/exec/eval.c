/* The public face of evaluation, and the order of work across streams.
 *
 * A node is only ever evaluated by its own stream, under that stream's lock, and no thread holds
 * two locks. What one stream needs from another is finished first. */
#include "exec/runner.h"

#include <string.h>

enum { FUSION_UNSET, FUSION_OFF, FUSION_ON };

static atomic_int fusion_setting;

void fr_set_fusion(bool enabled) {
    fusion_setting = enabled ? FUSION_ON : FUSION_OFF;
}

static bool fusion_is_on(void) {
    if (fusion_setting == FUSION_UNSET) {
        const char *setting = getenv("FERRULE_FUSE");
        fr_set_fusion(!setting || strcmp(setting, "0") != 0);
    }
    return fusion_setting == FUSION_ON;
}

/* Waits for those that are queued. */
static void settle(fr_array *const *arrays, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fr_array *a = arrays[i];
        if (node_state_of(a) != NODE_QUEUED) continue;
        pthread_mutex_lock(&a->stream->lock);
        if (node_state_of(a) == NODE_QUEUED) {
            runner_wait(a->stream, a->outcome);
            node_settle(a);
        }
        pthread_mutex_unlock(&a->stream->lock);
    }
}

/* Queues the arrays, one stream at a time, until that is done or `foreign` says what must be first.
 */
static fr_status queue_what_can_be(fr_array *const *arrays, size_t count, bool wait_next,
                                   array_list *foreign) {
    for (size_t i = 0; i < count && !foreign->count; i++) {
        if (node_state_of(arrays[i]) != NODE_LAZY) continue;
        fr_stream *stream = arrays[i]->stream;
        bool is_alone = true; /* or else the streams should run side by side */
        for (size_t j = i + 1; j < count; j++)
            is_alone &= arrays[j]->stream == stream || node_state_of(arrays[j]) != NODE_LAZY;
        pthread_mutex_lock(&stream->lock);
        fr_status status = runner_queue(stream, arrays + i, count - i, fusion_is_on(),
                                        wait_next && is_alone, foreign);
        pthread_mutex_unlock(&stream->lock);
        TRY(status);
    }
    return FR_OK;
}

static void release_list(array_list *arrays) {
    for (size_t i = 0; i < arrays->count; i++) fr_release(arrays->items[i]);
    free(arrays->items);
    *arrays = (array_list){0};
}

/* Puts the earliest last, where it is taken first. */
static void reverse_list(array_list *arrays) {
    for (size_t i = 0, j = arrays->count; i + 1 < j; i++, j--) {
        fr_array *swapped = arrays->items[i];
        arrays->items[i] = arrays->items[j - 1];
        arrays->items[j - 1] = swapped;
    }
}

/* Finishes the last `count` of a list and drops them, unless `foreign` says what must be first. */
static fr_status finish_last(array_list *arrays, size_t count, array_list *foreign) {
    fr_array **last = arrays->items + arrays->count - count;
    TRY(queue_what_can_be(last, count, true, foreign));
    if (foreign->count) return FR_OK;
    settle(last, count);
    while (count--) fr_release(arrays->items[--arrays->count]);
    return FR_OK;
}

/* What `arrays` need from other streams is evaluated together. What that needs in turn goes singly,
 * earliest first, or a loop between two streams would be walked again for each of its steps. */
static fr_status queue_all(fr_array *const *arrays, size_t count, bool wait_next) {
    if (count && !arrays) return fr_fail(FR_ERROR_VALUE, "eval: the list of arrays is NULL");
    for (size_t i = 0; i < count; i++)
        if (!arrays[i]) return fr_fail(FR_ERROR_VALUE, "eval: an array is NULL");

    VECTOR(array_list) needed = {0}; /* each list by the one before it, and the first by `arrays` */
    array_list foreign = {0};
    fr_status status = FR_OK;
    while (status == FR_OK) {
        array_list *top = needed.count ? &needed.items[needed.count - 1] : NULL;
        status = top ? finish_last(top, needed.count == 1 ? top->count : 1, &foreign)
                     : queue_what_can_be(arrays, count, wait_next, &foreign);
        if (status != FR_OK || (!foreign.count && !top)) break;
        if (top) reverse_list(&foreign);
        if (!foreign.count) {
            if (!top->count) release_list(&needed.items[--needed.count]);
        } else if (VECTOR_PUSH(needed, foreign)) {
            foreign = (array_list){0};
        } else {
            status = FR_ERROR_MEMORY;
        }
    }
    release_list(&foreign);
    while (needed.count) release_list(&needed.items[--needed.count]);
    free(needed.items);
    return status;
}

static fr_status first_error(fr_array *const *arrays, size_t count) {
    for (size_t i = 0; i < count; i++) TRY(fr_check(arrays[i]));
    return FR_OK;
}

fr_status fr_async_eval(fr_array *const *arrays, size_t count) {
    TRY(queue_all(arrays, count, false));
    return first_error(arrays, count);
}

fr_status fr_eval_all(fr_array *const *arrays, size_t count) {
    TRY(queue_all(arrays, count, true));
    settle(arrays, count);
    return first_error(arrays, count);
}

fr_status fr_eval(fr_array *a) {
    return fr_eval_all(&a, 1);
}

fr_status fr_synchronize(fr_stream *stream) {
    if (!stream) stream = fr_default_stream();
    if (!stream) return fr_last_status();
    pthread_mutex_lock(&stream->lock);
    fr_status status = runner_wait(stream, NULL);
    pthread_mutex_unlock(&stream->lock);
    return status;
}

void fr_stream_free(fr_stream *stream) {
    if (!stream) return;
    pthread_mutex_lock(&stream->lock);
    runner_free(stream);
    pthread_mutex_unlock(&stream->lock);
    stream_recycle(stream);
}
