"""The peers. Each runs in a process of its own, so that a failure costs only its own cells."""
