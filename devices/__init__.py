"""Where ops run: the CPU, CUDA, the simulated XPU, and the tables that say what each accepts."""
