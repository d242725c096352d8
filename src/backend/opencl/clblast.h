/* Matrix products on OpenCL, through CLBlast, which is loaded by the first of them. */
#ifndef BACKEND_OPENCL_CLBLAST_H
#define BACKEND_OPENCL_CLBLAST_H

#include "backend/gpu/routine.h"
#include "backend/opencl/runtime.h"

/* CLBlast has no bfloat16, and would add float16 in 16 bits. */
bool clblast_takes(const kernel *gemm);

/* The same product as a gemv kernel, to be released with free(); NULL on failure. */
kernel *gemm_as_gemv(const kernel *gemm);

/* Loads the library, and checks that the product is within its limits. */
fr_status clblast_prepare(const kernel *gemm);
fr_status clblast_launch(const step *s, cl_command_queue commands);

#endif
