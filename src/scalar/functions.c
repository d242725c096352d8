#include "scalar/functions.h"

const function_facts functions[FN_COUNT] = {
#define X(ID, name, operands, types, flags) [FN_##ID] = {#name, operands, flags, TYPES_##types},
    SCALAR_FUNCTIONS(X)
#undef X
};
