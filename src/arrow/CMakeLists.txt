target_sources(interlane PRIVATE
  columns.cpp
  conventions.cpp
  export.cpp
  export_leaves.cpp
  import.cpp
  nodes.cpp)
