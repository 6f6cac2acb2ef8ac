#pragma once

// The header-only part: records, layouts, views, vector and for_each.

#include "interlane/layout/layouts.hpp"
#include "interlane/layout/with_width.hpp"
#include "interlane/record/numbers.hpp"
#include "interlane/record/record.hpp"
#include "interlane/view/array.hpp"
#include "interlane/view/as.hpp"
#include "interlane/view/edit.hpp"
#include "interlane/view/for_each.hpp"
#include "interlane/view/parallel_for.hpp"
#include "interlane/view/transform.hpp"
#include "interlane/view/update.hpp"
#include "interlane/view/vector.hpp"
#include "interlane/view/view.hpp"
