/* The vocabulary of the API: statuses, element types and lists of integers. */
#ifndef FERRULE_TYPES_H
#define FERRULE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FR_VERSION "0.1.0"

#ifdef __cplusplus
#define FR_API extern "C" __attribute__((visibility("default")))
#else
#define FR_API __attribute__((visibility("default")))
#endif
#define FR_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The most axes that an array may have. */
#define FR_MAX_RANK 16

typedef enum fr_status {
    FR_OK,
    FR_ERROR_VALUE,  /* an argument that does not fit: a shape, an axis, a dtype, NULL */
    FR_ERROR_INDEX,  /* an index out of range */
    FR_ERROR_MEMORY, /* the host or a device is out of memory */
    FR_ERROR_DEVICE, /* a device is missing, or it failed */
    FR_ERROR_IO,     /* a file cannot be read or written */
    FR_ERROR_FORMAT, /* a file is damaged, or holds something that is not supported */
} fr_status;

/* The message of this thread's latest failure; valid until its next one. */
FR_API const char *fr_last_error(void);

/* The status of this thread's latest failure. */
FR_API fr_status fr_last_status(void);

/* Records a failure for this thread and returns `status`. Every error starts here, so one
 * breakpoint finds any. The arguments may include fr_last_error(), to add context. */
FR_API fr_status fr_fail(fr_status status, const char *format, ...) FR_PRINTF(2);

typedef enum fr_dtype {
    FR_BOOL, /* one byte */
    FR_UINT8,
    FR_UINT16,
    FR_UINT32,
    FR_UINT64,
    FR_INT8,
    FR_INT16,
    FR_INT32,
    FR_INT64,
    FR_FLOAT16,
    FR_BFLOAT16,
    FR_FLOAT32,
    FR_FLOAT64,
    FR_COMPLEX64, /* two float32: real, imaginary */
    FR_DTYPE_COUNT
} fr_dtype;

/* "float32" and so on; "invalid" for a value that is no dtype. */
FR_API const char *fr_dtype_name(fr_dtype dtype);

/* Bytes an element; 0 for a value that is no dtype. */
FR_API size_t fr_dtype_size(fr_dtype dtype);

/* The dtype in which two arrays combine. An integer with a float gives that float; float16 with
 * bfloat16, and uint64 with a signed integer, give float32; anything with complex64 gives that. */
FR_API fr_dtype fr_promote_types(fr_dtype a, fr_dtype b);

/* A borrowed list of sizes, axes or positions. The zero value is "not given"; as a shape it is
 * that of a scalar. */
typedef struct fr_ints {
    const int64_t *data;
    int count;
} fr_ints;

#define FR_INTS(...)                                                                               \
    ((fr_ints){(const int64_t[]){__VA_ARGS__},                                                     \
               (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))})
#define FR_SHAPE(...) FR_INTS(__VA_ARGS__)
#define FR_AXES(...) FR_INTS(__VA_ARGS__)
#define FR_NONE ((fr_ints){NULL, 0})

#endif
