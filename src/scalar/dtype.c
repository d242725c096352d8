#include "scalar/dtype.h"

const dtype_facts dtypes[FR_DTYPE_COUNT] = {
    [FR_BOOL] = {"bool", "b8", 1, KIND_BOOL, FR_INT32},
    [FR_UINT8] = {"uint8", "u8", 1, KIND_UNSIGNED, FR_UINT32},
    [FR_UINT16] = {"uint16", "u16", 2, KIND_UNSIGNED, FR_UINT32},
    [FR_UINT32] = {"uint32", "u32", 4, KIND_UNSIGNED, FR_UINT32},
    [FR_UINT64] = {"uint64", "u64", 8, KIND_UNSIGNED, FR_UINT64},
    [FR_INT8] = {"int8", "i8", 1, KIND_SIGNED, FR_INT32},
    [FR_INT16] = {"int16", "i16", 2, KIND_SIGNED, FR_INT32},
    [FR_INT32] = {"int32", "i32", 4, KIND_SIGNED, FR_INT32},
    [FR_INT64] = {"int64", "i64", 8, KIND_SIGNED, FR_INT64},
    [FR_FLOAT16] = {"float16", "f16", 2, KIND_FLOAT, FR_FLOAT32},
    [FR_BFLOAT16] = {"bfloat16", "bf16", 2, KIND_FLOAT, FR_FLOAT32},
    [FR_FLOAT32] = {"float32", "f32", 4, KIND_FLOAT, FR_FLOAT32},
    [FR_FLOAT64] = {"float64", "f64", 8, KIND_FLOAT, FR_FLOAT64},
    [FR_COMPLEX64] = {"complex64", "c64", 8, KIND_COMPLEX, FR_COMPLEX64},
};

const char *fr_dtype_name(fr_dtype dtype) {
    return dtype_is_valid(dtype) ? dtypes[dtype].name : "invalid";
}

size_t fr_dtype_size(fr_dtype dtype) {
    return dtype_is_valid(dtype) ? dtypes[dtype].size : 0;
}

fr_dtype fr_promote_types(fr_dtype a, fr_dtype b) {
    if (a == b || !dtype_is_valid(a)) return a;
    if (!dtype_is_valid(b)) return b;
    /* The enum is ordered by kind, then by size. */
    fr_dtype low = a < b ? a : b, high = a < b ? b : a;
    if (low == FR_FLOAT16 && high == FR_BFLOAT16) return FR_FLOAT32;
    bool mixed_signs = dtypes[low].kind == KIND_UNSIGNED && dtypes[high].kind == KIND_SIGNED;
    if (!mixed_signs || dtypes[high].size > dtypes[low].size) return high;
    if (low == FR_UINT64) return FR_FLOAT32;
    return low == FR_UINT8 ? FR_INT16 : low == FR_UINT16 ? FR_INT32 : FR_INT64;
}
