/* The operators of arrays. One that works in place points the same object at the result. */
#include "core.h"

typedef fr_array *binary_op(fr_array *, fr_array *);

/* Lets a type that knows about arrays answer. Built-in types do not, and get a plain refusal. */
static bool may_answer(PyObject *object) {
    return !is_operand(object) && !PyList_Check(object) && !PyTuple_Check(object) &&
           !PyUnicode_Check(object);
}

static fr_array *apply(binary_op *op, PyObject *left, PyObject *right) {
    if (is_array(left) && is_array(right)) return op(peek(left), peek(right));
    fr_array *a = operand_from(left, right), *b = a ? operand_from(right, left) : NULL;
    return b ? op(a, b) : NULL;
}

static PyObject *binary(binary_op *op, PyObject *left, PyObject *right) {
    if (may_answer(left) || may_answer(right)) Py_RETURN_NOTIMPLEMENTED;
    fr_scope scope = fr_scope_open();
    PyObject *result = wrap(apply(op, left, right));
    fr_scope_close(scope, NULL);
    return result;
}

static PyObject *in_place(binary_op *op, PyObject *self, PyObject *other) {
    if (may_answer(other)) Py_RETURN_NOTIMPLEMENTED;
    fr_scope scope = fr_scope_open();
    bool done = rebind(self, apply(op, self, other));
    fr_scope_close(scope, NULL);
    return done ? Py_NewRef(self) : NULL;
}

static PyObject *unary(fr_array *(*op)(fr_array *), PyObject *self) {
    fr_scope scope = fr_scope_open();
    PyObject *result = wrap(op(peek(self)));
    fr_scope_close(scope, NULL);
    return result;
}

static fr_array *same(fr_array *a) {
    return fr_astype(a, fr_dtype_of(a));
}

// clang-format off
static PyObject *add(PyObject *a, PyObject *b) { return binary(fr_add, a, b); }
static PyObject *subtract(PyObject *a, PyObject *b) { return binary(fr_subtract, a, b); }
static PyObject *multiply(PyObject *a, PyObject *b) { return binary(fr_multiply, a, b); }
static PyObject *divide(PyObject *a, PyObject *b) { return binary(fr_divide, a, b); }
static PyObject *floor_divide(PyObject *a, PyObject *b) { return binary(fr_floor_divide, a, b); }
static PyObject *modulo(PyObject *a, PyObject *b) { return binary(fr_remainder, a, b); }
static PyObject *matmul(PyObject *a, PyObject *b) { return binary(fr_matmul, a, b); }
static PyObject *bit_and(PyObject *a, PyObject *b) { return binary(fr_bitwise_and, a, b); }
static PyObject *bit_or(PyObject *a, PyObject *b) { return binary(fr_bitwise_or, a, b); }
static PyObject *bit_xor(PyObject *a, PyObject *b) { return binary(fr_bitwise_xor, a, b); }
static PyObject *left_shift(PyObject *a, PyObject *b) { return binary(fr_left_shift, a, b); }
static PyObject *right_shift(PyObject *a, PyObject *b) { return binary(fr_right_shift, a, b); }

static PyObject *iadd(PyObject *a, PyObject *b) { return in_place(fr_add, a, b); }
static PyObject *isubtract(PyObject *a, PyObject *b) { return in_place(fr_subtract, a, b); }
static PyObject *imultiply(PyObject *a, PyObject *b) { return in_place(fr_multiply, a, b); }
static PyObject *ifloor_divide(PyObject *a, PyObject *b) { return in_place(fr_floor_divide, a, b); }
static PyObject *imodulo(PyObject *a, PyObject *b) { return in_place(fr_remainder, a, b); }
static PyObject *imatmul(PyObject *a, PyObject *b) { return in_place(fr_matmul, a, b); }
static PyObject *ibit_and(PyObject *a, PyObject *b) { return in_place(fr_bitwise_and, a, b); }
static PyObject *ibit_or(PyObject *a, PyObject *b) { return in_place(fr_bitwise_or, a, b); }
static PyObject *ibit_xor(PyObject *a, PyObject *b) { return in_place(fr_bitwise_xor, a, b); }
static PyObject *ileft_shift(PyObject *a, PyObject *b) { return in_place(fr_left_shift, a, b); }
static PyObject *iright_shift(PyObject *a, PyObject *b) { return in_place(fr_right_shift, a, b); }

static PyObject *negative(PyObject *a) { return unary(fr_negative, a); }
static PyObject *positive(PyObject *a) { return unary(same, a); }
static PyObject *absolute(PyObject *a) { return unary(fr_abs, a); }
static PyObject *invert(PyObject *a) { return unary(fr_bitwise_invert, a); }
// clang-format on

static PyObject *idivide(PyObject *a, PyObject *b) {
    if (dtype_in(fr_dtype_of(peek(a)), INEXACT_DTYPES)) return in_place(fr_divide, a, b);
    return PyErr_Format(PyExc_ValueError, "/= cannot keep the dtype %s; write a = a / b",
                        fr_dtype_name(fr_dtype_of(peek(a))));
}

static PyObject *power(PyObject *a, PyObject *b, PyObject *modulus) {
    return modulus == Py_None ? binary(fr_power, a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *ipower(PyObject *a, PyObject *b, PyObject *modulus) {
    return modulus == Py_None ? in_place(fr_power, a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *compare(PyObject *a, PyObject *b, int relation) {
    static binary_op *const ops[] = {
        [Py_LT] = fr_less,      [Py_LE] = fr_less_equal, [Py_EQ] = fr_equal,
        [Py_NE] = fr_not_equal, [Py_GT] = fr_greater,    [Py_GE] = fr_greater_equal};
    if ((relation == Py_EQ || relation == Py_NE) && !is_operand(b)) Py_RETURN_NOTIMPLEMENTED;
    return binary(ops[relation], a, b);
}

/* ---- Conversion of one element ---- */

static PyObject *convert_item(PyObject *self, PyObject *(*convert)(PyObject *)) {
    PyObject *item = item_of(self), *result = item ? convert(item) : NULL;
    Py_XDECREF(item);
    return result;
}

static PyObject *to_int(PyObject *self) {
    return convert_item(self, PyNumber_Long);
}

static PyObject *to_float(PyObject *self) {
    return convert_item(self, PyNumber_Float);
}

static PyObject *to_index(PyObject *self) {
    if (!fr_ndim(peek(self)) && dtype_in(fr_dtype_of(peek(self)), INTEGER_DTYPES))
        return item_of(self);
    return PyErr_Format(PyExc_TypeError, "only an integer array of no axes serves as an integer");
}

static int to_bool(PyObject *self) {
    PyObject *item = item_of(self);
    int truth = item ? PyObject_IsTrue(item) : -1;
    Py_XDECREF(item);
    return truth;
}

const PyType_Slot operator_slots[] = {
    {Py_nb_add, add},
    {Py_nb_subtract, subtract},
    {Py_nb_multiply, multiply},
    {Py_nb_true_divide, divide},
    {Py_nb_floor_divide, floor_divide},
    {Py_nb_remainder, modulo},
    {Py_nb_power, power},
    {Py_nb_matrix_multiply, matmul},
    {Py_nb_and, bit_and},
    {Py_nb_or, bit_or},
    {Py_nb_xor, bit_xor},
    {Py_nb_lshift, left_shift},
    {Py_nb_rshift, right_shift},
    {Py_nb_inplace_add, iadd},
    {Py_nb_inplace_subtract, isubtract},
    {Py_nb_inplace_multiply, imultiply},
    {Py_nb_inplace_true_divide, idivide},
    {Py_nb_inplace_floor_divide, ifloor_divide},
    {Py_nb_inplace_remainder, imodulo},
    {Py_nb_inplace_power, ipower},
    {Py_nb_inplace_matrix_multiply, imatmul},
    {Py_nb_inplace_and, ibit_and},
    {Py_nb_inplace_or, ibit_or},
    {Py_nb_inplace_xor, ibit_xor},
    {Py_nb_inplace_lshift, ileft_shift},
    {Py_nb_inplace_rshift, iright_shift},
    {Py_nb_negative, negative},
    {Py_nb_positive, positive},
    {Py_nb_absolute, absolute},
    {Py_nb_invert, invert},
    {Py_tp_richcompare, compare},
    {Py_nb_int, to_int},
    {Py_nb_float, to_float},
    {Py_nb_index, to_index},
    {Py_nb_bool, to_bool},
    {0},
};
