"""The `Array` class, and the way from a call to a kernel: the support gate, the hook and the plans."""
