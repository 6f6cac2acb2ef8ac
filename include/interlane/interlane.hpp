#pragma once

#include "interlane/base/error.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/device/cuda.hpp"
#include "interlane/io/dataset.hpp"
#include "interlane/io/file.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"
#include "interlane/view/dynamic_view.hpp"
