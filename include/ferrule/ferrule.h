/* Ferrule: lazy arrays, fused into CPU and GPU kernels when they are evaluated.
 *
 *     fr_scope scope = fr_scope_open();
 *     fr_array *y = fr_add(fr_multiply(x, fr_sigmoid(x)), bias);
 *     y = fr_scope_close(scope, y);
 *     if (fr_eval(y) != FR_OK) fprintf(stderr, "%s\n", fr_last_error());
 */
#ifndef FERRULE_FERRULE_H
#define FERRULE_FERRULE_H

#include <ferrule/array.h>
#include <ferrule/eval.h>
#include <ferrule/fast.h>
#include <ferrule/index.h>
#include <ferrule/math.h>
#include <ferrule/print.h>
#include <ferrule/random.h>
#include <ferrule/shape.h>
#include <ferrule/types.h>

#endif
