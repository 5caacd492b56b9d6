"""The public functions: one module for each chapter of the Array API standard."""
