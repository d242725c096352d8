/* ferrule.core.fast: the layers that transformers are made of. */
#include "table.h"

static fr_array *refuse(const char *message) {
    PyErr_SetString(PyExc_ValueError, message);
    return NULL;
}

OP("fast.rms_norm(x: array, weight: array | None, eps: float, *, stream)",
   "Divides by the root mean square of the last axis, then scales by `weight`.") {
    return fr_rms_norm(v[0].array, v[1].array, v[2].real);
}

OP("fast.layer_norm(x: array, weight: array | None, bias: array | None, eps: float, *, stream)",
   "Gives the last axis mean 0 and variance 1, then applies `weight` and `bias`.") {
    return fr_layer_norm(v[0].array, v[1].array, v[2].array, v[3].real);
}

OP("fast.rope(a: array, dims: int, *, traditional: bool, base: float | None, scale: float, offset: "
   "ArrayLike, freqs: array | None = None, stream)",
   "Rotates the first `dims` features by their position. Give either `base` or the periods "
   "`freqs`.") {
    if (!v[3].object == !v[6].object) return refuse("rope: give either base or freqs");
    if ((v[3].object && v[3].real == 0) || v[4].real == 0)
        return refuse("rope: base and scale cannot be zero");
    fr_rope_options options = {.base = v[3].real,
                               .scale = v[4].real,
                               .periods = v[6].array,
                               .offset = v[5].array,
                               .traditional = v[2].flag};
    return fr_rope(v[0].array, v[1].integer, options);
}

OP("fast.scaled_dot_product_attention(q: array, k: array, v: array, *, scale: float, window_size: "
   "int = -1, mask: str | array | None = None, sinks: array | None = None, "
   "force_fused: bool = False, stream)",
   "softmax(scale * q @ k.T) @ v, with grouped queries. `mask` is \"causal\", a bool array of what "
   "to keep, or an array to add.") {
    if (v[7].flag)
        return (void *)PyErr_Format(PyExc_ValueError,
                                    "attention: there is no single kernel to force");
    PyObject *mask = v[5].object;
    fr_attention_options options = {
        .causal = mask && PyUnicode_Check(mask), .window = v[4].integer, .sinks = v[6].array};
    if (options.causal && PyUnicode_CompareWithASCIIString(mask, "causal") != 0)
        return refuse("attention: the only named mask is \"causal\"");
    if (!options.window) return refuse("attention: window_size cannot be zero");
    if (mask && !options.causal && !(options.mask = operand_from(mask, NULL))) return NULL;
    return fr_attention(v[0].array, v[1].array, v[2].array, v[3].real, options);
}
