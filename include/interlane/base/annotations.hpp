#pragma once

#if defined(__CUDACC__) || defined(__HIPCC__)
#define INTERLANE_HOST_DEVICE __host__ __device__
#else
#define INTERLANE_HOST_DEVICE
#endif
