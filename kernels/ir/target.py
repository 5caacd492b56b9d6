"""What code generation needs to know about the machine that will run a kernel."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    triple: str
    processor: str
    features: frozenset[str] = frozenset()
    gpu: bool = False  # one short vector per thread, where a CPU thread loops over many

    @property
    def ptx(self) -> bool:
        return self.triple.startswith("nvptx")

    @property
    def x86(self) -> bool:
        return self.triple.startswith("x86")

    @property
    def vector_bytes(self) -> int:
        return 16 if self.gpu else 64 if "avx512bw" in self.features else 32

    @property
    def converts_float16(self) -> bool:
        """Without these instructions LLVM calls a runtime library that the process may not hold."""
        return self.ptx or "f16c" in self.features or self.triple.startswith(("aarch64", "arm64"))

    @property
    def streams(self) -> bool:
        """Whether stores can pass by the cache, which saves reading each line before it is written."""
        return not self.gpu and "avx" in self.features

    def masks(self, itemsize: int) -> bool:
        """Whether LLVM's masked loads and stores of such elements stay compact."""
        return self.gpu or "avx512bw" in self.features or ("avx" in self.features and itemsize >= 4)


def cuda_target(capability: int) -> Target:
    """PTX for the oldest architecture with what we use; the driver compiles it for the card at hand."""
    # sm_80 added NaN-propagating min and max. sm_70 added the independent scheduling that row teams need.
    return Target("nvptx64-nvidia-cuda", "sm_80" if capability >= 80 else "sm_70", frozenset({"ptx70"}), True)
