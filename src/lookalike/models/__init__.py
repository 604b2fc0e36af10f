"""Training, prediction and persistence of models, and the profiling methods."""
