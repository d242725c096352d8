"""Ferrule: lazy arrays, fused into CPU and GPU kernels. The arrays are in `ferrule.core`."""
