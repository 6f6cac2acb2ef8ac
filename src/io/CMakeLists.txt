add_library(interlane_io OBJECT
  batches.cpp
  block.cpp
  contents.cpp
  cursor.cpp
  dataset.cpp
  declared_leaves.cpp
  descriptor.cpp
  file.cpp
  file_access.cpp
  file_contents.cpp
  flat_json.cpp
  format_choice.cpp
  formats.cpp
  hints.cpp
  input_file.cpp
  json.cpp
  libsvm_sink.cpp
  libsvm_source.cpp
  list_arrays.cpp
  list_casts.cpp
  memory.cpp
  mtx_header.cpp
  mtx_sink.cpp
  mtx_source.cpp
  notebook.cpp
  npy.cpp
  npy_header.cpp
  numpy_form.cpp
  numpy_type.cpp
  omissions.cpp
  origin.cpp
  output_file.cpp
  pack_file.cpp
  padding.cpp
  parts.cpp
  ply_body.cpp
  ply_decoders.cpp
  ply_header.cpp
  ply_sink.cpp
  ply_source.cpp
  python_literal.cpp
  raw.cpp
  reader.cpp
  safetensors_header.cpp
  safetensors_sink.cpp
  safetensors_source.cpp
  safetensors_tensors.cpp
  safetensors_version_1.cpp
  saving.cpp
  selecting_reader.cpp
  selection.cpp
  signatures.cpp
  sparse_rows.cpp
  sparse_sink.cpp
  spool.cpp
  table_choice.cpp
  table_metadata.cpp
  text.cpp
  text_lines.cpp
  text_numbers.cpp
  text_writer.cpp
  transfer.cpp
  user_text.cpp
  writer.cpp
  writing_back.cpp)
interlane_configure(interlane_io)
target_link_libraries(interlane_io PRIVATE interlane_core fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(interlane_io PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
# With the sanitizers, optimising takes a minute and saves the tests a second.
target_compile_options(interlane_io PRIVATE -fno-semantic-interposition $<$<CONFIG:Sanitize>:-O0>)

target_sources(interlane PRIVATE $<TARGET_OBJECTS:interlane_io>)
