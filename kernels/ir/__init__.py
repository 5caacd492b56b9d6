"""A small typed language, embedded in Python, that writes LLVM IR.

Running a body on `Value`s appends its instructions to a `Builder`. A value is one number or a vector of
them; a body cannot tell which, so one definition serves every vector width and every device.
"""
