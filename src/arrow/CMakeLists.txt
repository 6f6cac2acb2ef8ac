target_sources(interlane PRIVATE
  columns.cpp
  conventions.cpp
  dictionaries.cpp
  export.cpp
  export_leaves.cpp
  import.cpp
  locator.cpp
  nodes.cpp
  validity.cpp)
