"""A worker pool for CPU-heavy jobs, with fair scheduling and a CPU budget for each user."""
