/* The loops for the register type T. table.c includes this once for each,
 * with IF_INTEGER and the like set to keep or to drop their argument. */

#define TYPED(name) JOIN(name, T)

#ifdef SLEEF
typedef VECTOR_T TYPED(unary_call)(VECTOR_T);
typedef VECTOR_T TYPED(binary_call)(VECTOR_T, VECTOR_T);

/* A tail goes through the same call as the rest, so that its bits are the same. */
static void TYPED(call_on_vectors)(TYPED(unary_call) * unary, TYPED(binary_call) * binary, T *out,
                                   char *const in[3], int64_t count) {
    enum { WORDS = sizeof(T) / sizeof(f32), PER_VECTOR = LANES / WORDS };
    for (int64_t i = 0; i < count; i += PER_VECTOR) {
        int64_t words = MIN(count - i, PER_VECTOR) * WORDS;
        VECTOR_T a = (VECTOR_T)vec_load(FR_FLOAT32, (T *)in[0] + i, words);
        a = unary ? unary(a) : binary(a, (VECTOR_T)vec_load(FR_FLOAT32, (T *)in[1] + i, words));
        vec_store(FR_FLOAT32, out + i, (vec)a, words);
    }
}

/* For a function that SLEEF gets right only up to `limit`. The scalar body takes what is larger. */
static void TYPED(call_up_to)(T limit, TYPED(unary_call) * call, T (*body)(T), T *out,
                              char *const in[3], int64_t count) {
    const T *a = (T *)in[0];
    i32 any_beyond = 0;
    for (int64_t i = 0; i < count; i++) any_beyond |= TYPED(abs)(a[i]) > limit;
    if (!any_beyond) {
        TYPED(call_on_vectors)(call, NULL, out, in, count);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        out[i] = TYPED(abs)(a[i]) > limit ? body(a[i]) : call(a[i] - (VECTOR_T){0})[0];
}

/* SLEEF's float64 exp and pow overflow a little too soon, so the bodies redo what is infinite. */
static void TYPED(call_near_overflow)(TYPED(unary_call) * unary, TYPED(binary_call) * binary,
                                      T *out, char *const in[3], int64_t count) {
    T results[64]; /* `out` may be an operand */
    for (int64_t done = 0; done < count; done += COUNT_OF(results)) {
        int64_t part = MIN(count - done, (int64_t)COUNT_OF(results));
        T *a = (T *)in[0] + done, *b = unary ? NULL : (T *)in[1] + done;
        TYPED(call_on_vectors)(unary, binary, results, (char *[3]){(char *)a, (char *)b}, part);
        i32 any_infinite = 0;
        for (int64_t i = 0; i < part; i++) any_infinite |= TYPED(abs)(results[i]) == INFINITY;
        for (int64_t i = 0; any_infinite && i < part; i++)
            if (isinf(results[i])) results[i] = b ? TYPED(power)(a[i], b[i]) : TYPED(exp)(a[i]);
        memcpy(out + done, results, part * sizeof(T));
    }
}

/* The bodies of these two, with SLEEF in place of their calls to libm. */
static VECTOR_T TYPED(vector_logaddexp)(VECTOR_T a, VECTOR_T b) {
    VECTOR_T gap = a, larger = a;
    for (size_t i = 0; i < sizeof a / sizeof(T); i++) {
        gap[i] = a[i] == b[i] ? 0 : TYPED(abs)(a[i] - b[i]);
        larger[i] = a[i] > b[i] ? a[i] : b[i];
    }
    return larger + SLEEF(log1p)(SLEEF(exp)(-gap));
}

#if !HAS_POLYNOMIALS
static VECTOR_T TYPED(vector_sigmoid)(VECTOR_T a) {
    VECTOR_T small = a, top = a;
    for (size_t i = 0; i < sizeof a / sizeof(T); i++) small[i] = -TYPED(abs)(a[i]);
    small = SLEEF(exp)(small);
    for (size_t i = 0; i < sizeof a / sizeof(T); i++) top[i] = a[i] < 0 ? small[i] : 1;
    return top / (1 + small);
}
#endif

static bool TYPED(apply_by_sleef)(int function, T *out, char *const in[3], int64_t count) {
    TYPED(unary_call) *unary = NULL;
    TYPED(binary_call) *binary = NULL;
    T (*body)(T) = NULL;
    T limit = (T)1e18; /* past this, a square may overflow */
    switch (function) {
#if !HAS_POLYNOMIALS
    case FN_EXP: unary = SLEEF(exp); break;
    case FN_LOG: unary = SLEEF(log); break;
    case FN_TANH: unary = SLEEF(tanh); break;
    case FN_ERF: unary = SLEEF(erf); break;
    case FN_SIGMOID: unary = TYPED(vector_sigmoid); break;
#endif
    case FN_EXPM1: unary = SLEEF(expm1); break;
    case FN_LOG2: unary = SLEEF(log2); break;
    case FN_LOG10: unary = SLEEF(log10); break;
    case FN_SIN: unary = SLEEF(sin); break;
    case FN_COS: unary = SLEEF(cos); break;
    case FN_TAN: unary = SLEEF(tan); break;
    case FN_ARCSIN: unary = SLEEF(asin); break;
    case FN_ARCCOS: unary = SLEEF(acos); break;
    case FN_ARCTAN: unary = SLEEF(atan); break;
    case FN_ARCTANH: unary = SLEEF(atanh); break;
    case FN_LOGADDEXP: binary = TYPED(vector_logaddexp); break;
    case FN_ARCTAN2: binary = SLEEF(atan2); break;
    case FN_POWER: binary = SLEEF(pow); break;
    case FN_LOG1P: unary = SLEEF(log1p), body = TYPED(log1p); break;
    case FN_ARCSINH: unary = SLEEF(asinh), body = TYPED(arcsinh); break;
    case FN_ARCCOSH: unary = SLEEF(acosh), body = TYPED(arccosh); break;
    case FN_SINH: unary = SLEEF(sinh), body = TYPED(sinh), limit = EXP_LIMIT; break;
    case FN_COSH: unary = SLEEF(cosh), body = TYPED(cosh), limit = EXP_LIMIT; break;
    default: return false;
    }
    if (body)
        TYPED(call_up_to)(limit, unary, body, out, in, count);
    else if (sizeof(T) == sizeof(f64) && (function == FN_EXP || function == FN_POWER))
        TYPED(call_near_overflow)(unary, binary, out, in, count);
    else
        TYPED(call_on_vectors)(unary, binary, out, in, count);
    return true;
}
#endif

VECTOR_BODIES static void TYPED(apply)(int function, void *out, char *const in[3], int64_t count) {
#ifdef SLEEF
    if (TYPED(apply_by_sleef)(function, out, in, count)) return;
#endif
    const T *a = (T *)in[0], *b = (T *)in[1], *c = (T *)in[2];
    const i32 *condition = (i32 *)in[0];
#define ARGUMENTS_1 (a[i])
#define ARGUMENTS_2 (a[i], b[i])
#define ARGUMENTS_3 (condition[i], b[i], c[i])
#define CASE(ID, call)                                                                             \
    case FN_##ID:                                                                                  \
        EACH(((__typeof__(call) *)out)[i] = call);                                                 \
        break;
#define X(ID, name, operands, types, flags) IF_##types(CASE(ID, TYPED(name) ARGUMENTS_##operands))
    switch (function) {
        SCALAR_FUNCTIONS(X)
    default: break;
    }
#undef X
#undef CASE
}

VECTOR_BODIES static void TYPED(cast)(int from, void *to, char *const in[3], int64_t count) {
    T *out = to;
    const void *a = in[0];
    switch (from) {
#define X(ID, type)                                                                                \
    case ID: EACH(out[i] = TYPED(cast_##type##_to)(((const type *)a)[i])); break;
        REGISTER_TYPES(X)
#undef X
    default: break;
    }
}

/* Knuth's two-sum. */
static void TYPED(accumulate)(void *sums, void *errors, const void *terms, int64_t count) {
    T *sum = sums, *error = errors;
    const T *term = terms;
    INDEPENDENT for (int64_t i = 0; i < count; i++) {
        T total = TYPED(add)(sum[i], term[i]), added = TYPED(subtract)(total, sum[i]);
        T lost = TYPED(add)(TYPED(subtract)(sum[i], TYPED(subtract)(total, added)),
                            TYPED(subtract)(term[i], added));
        error[i] = TYPED(add)(error[i], lost);
        sum[i] = total;
    }
}

/* The error of a sum that is not finite is NaN. */
static void TYPED(compensate)(void *sums, const void *errors, int64_t count) {
    T *sum = sums;
    const T *error = errors;
    EACH(sum[i] = TYPED(is_nan)(error[i]) ? sum[i] : TYPED(add)(sum[i], error[i]));
}

static void TYPED(compete)(bool largest, void *best_values, u32 *positions, const void *rivals,
                           const u32 *rival_positions, int64_t count) {
    T *best = best_values;
    INDEPENDENT for (int64_t i = 0; i < count; i++) {
        T holder = best[i], rival = ((const T *)rivals)[i];
        i32 beyond = largest ? TYPED(less)(holder, rival) : TYPED(less)(rival, holder);
        i32 earlier = rival_positions[i] < positions[i];
        i32 wins = TYPED(nan_equal)(holder, rival) ? earlier : beyond | TYPED(is_nan)(rival);
        best[i] = wins ? rival : holder;
        positions[i] = wins ? rival_positions[i] : positions[i];
    }
}

static int64_t TYPED(find)(const void *values, int64_t count, const void *value) {
    const T *a = values, wanted = *(const T *)value;
    i32 first = (i32)count;
    for (i32 i = 0; i < (i32)count; i++) {
        i32 here = TYPED(nan_equal)(a[i], wanted) ? i : (i32)count;
        first = MIN(first, here);
    }
    return first;
}

static const typed_loops TYPED(loops) = {
    TYPED(apply), TYPED(cast), TYPED(accumulate), TYPED(compensate), TYPED(compete), TYPED(find),
};

#undef TYPED
#undef T
#undef SLEEF
#undef VECTOR_T
#undef EXP_LIMIT
#undef HAS_POLYNOMIALS
