"""A CuPy kernel that works on an AoSoA buffer, from its pointer and offsets."""

import cupy
import interlane
import numpy as np

particles = np.zeros(1_000_000, [("x", "f4"), ("vx", "f4"), ("kind", "u1")])
particles["vx"] = np.arange(len(particles))

tiles = interlane.convert(particles, "aosoa:32", device="cuda")
push = cupy.RawKernel(
    """extern "C" __global__ void push(char* x, char* vx, long tile_stride, long count) {
      long i = blockIdx.x * 256L + threadIdx.x;
      long at = i / 32 * tile_stride + i % 32 * sizeof(float);
      if (i < count) *(float*)(x + at) += 0.5f * *(float*)(vx + at);
    }""",
    "push",
)
x, vx = (tiles.pointer + tiles.offsets[name] for name in ("x", "vx"))
push((len(tiles) // 256 + 1,), (256,), (x, vx, tiles.tile_strides["x"], len(tiles)))

assert np.array_equal(tiles.to_numpy()["x"], particles["vx"] / 2)
