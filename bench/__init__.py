"""The benchmark: ceilings, peers and Ferrule in one run. See docs/performance.md."""
