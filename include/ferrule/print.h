/* Arrays as text. An axis of more than six elements shows its first three and its last three:
 *
 *     array([[0, 1, 2, ..., 5, 6, 7],
 *            [8, 9, 10, ..., 13, 14, 15]], dtype=int32)
 *
 * Printing evaluates the array, and fetches only the elements that it shows. */
#ifndef FERRULE_PRINT_H
#define FERRULE_PRINT_H

#include <ferrule/array.h>

#include <stdio.h>

/* A string to be released with free(); NULL, with an error, on failure. */
FR_API char *fr_to_string(fr_array *a);

/* Writes that text and a newline. If `a` fails, nothing is written. */
FR_API fr_status fr_print(fr_array *a, FILE *file);

/* The digits after the decimal point, for the whole process: 0 to 1074, which shows any float64
 * exactly, or -1, the default, for six significant digits. */
FR_API fr_status fr_set_print_precision(int digits);
FR_API int fr_print_precision(void);

#endif
