/* The files in text/, and the scalar bodies, as strings. embed.cmake defines them. */
#ifndef BACKEND_GPU_TEXT_H
#define BACKEND_GPU_TEXT_H

extern const char text_cuda[], text_opencl[]; /* preludes */
extern const char text_all[];                 /* scalar bodies */
extern const char text_access[], text_packets[];
extern const char text_map[], text_row[], text_column[], text_gemv[];

#endif
