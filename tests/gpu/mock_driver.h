/* A CUDA driver with no GPU behind it. Memory is the host's, and launches only count. */
#ifndef GPU_MOCK_DRIVER_H
#define GPU_MOCK_DRIVER_H

typedef struct mock_counts {
    int launches;       /* outside any graph */
    int early_launches; /* those of them that may overlap the previous one */
    int graphs, patches, replays;
} mock_counts;

extern mock_counts mock_seen;

/* The launch that makes mock_seen.launches reach this number runs out of memory. */
extern int mock_failing_launch;

#endif
