#include "interlane/advise/gpu_model.hpp"

#include "advise/model.hpp"
#include "io/flat_json.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/text.hpp"
#include "io/text_lines.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr const char* model_format = "interlane gpu model";
constexpr int model_version = 1;
constexpr std::size_t most_model_bytes = 16 << 10;

flat_json parse_model(const input_file& file) {
  const std::size_t start = text_start(file);
  flat_json saved;
  if (file.size() <= most_model_bytes) saved = parse_flat_json(file.read_text(start, file.size()));
  if (saved.strings["format"] != model_format) {
    file.fail(
        "this is no GPU model, or a damaged one{}{}; interlane advise --calibrate makes a new one",
        saved.fault.empty() ? "" : ": ", saved.fault);
  }
  if (saved.numbers["version"] != model_version) {
    file.fail("this interlane reads only version {} of a GPU model; calibrate again",
              model_version);
  }
  return saved;
}

}  // namespace
}  // namespace detail

gpu_model::gpu_model(const detail::gpu_constants& constants)
    : constants_(std::make_shared<const detail::gpu_constants>(constants)) {}

const std::string& gpu_model::name() const noexcept { return constants_->name; }

// As `interlane advise --calibrate` printed them.
gpu_model gpu_model::h100() {
  return gpu_model({
      .name = "NVIDIA H100 80GB HBM3",
      .multiprocessors = 132,
      .resident_threads = 270336,
      .l2_bytes = 52428800,
      .launch_us = 3.68,
      .thread_ps = 2.35,
      .l1_pass_ps = 4.07,
      .l2_tag_ps = 2.33,
      .l2_load_ps = 5.02,
      .l2_store_ps = 4.64,
      .l2_line_ps = 10.4,
      .contended_store_ps = 8.32,
      .dram_byte_ps = 0.307,
      .scattered_read_ps = 29.1,
      .scattered_update_ps = 58.6,
      .scattered_write_ps = 27.5,
      .stalled_store_ps = 74.2,
  });
}

gpu_model gpu_model::load(const std::filesystem::path& path) {
  const detail::input_file file(path.string());
  detail::flat_json saved = detail::parse_model(file);
  detail::gpu_constants gpu{};
  gpu.name = saved.strings["name"];
  if (gpu.name.empty()) file.fail("the GPU model has no \"name\"");
  for (const detail::named_constant& each : detail::named_constants) {
    const double value = saved.numbers[each.name];
    if (value < 1e-6 || value > 1e12) {
      file.fail("the GPU model needs \"{}\", a number from 1e-6 to 1e12", each.name);
    }
    gpu.*each.value = value;
  }
  return gpu_model(gpu);
}

std::string gpu_model::json() const {
  using namespace detail;
  std::string text = fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"name\": {}",
                                 model_format, model_version, json_string(name()));
  for (const named_constant& each : named_constants) {
    text += fmt::format(",\n  \"{}\": {}", each.name, *constants_.*each.value);
  }
  return text + "\n}\n";
}

void gpu_model::save(const std::filesystem::path& path) const {
  detail::output_file file(path.string());
  file.append(json());
  file.publish();
}

}  // namespace interlane
