#include "io/saving.hpp"

#include <utility>

#include "interlane/base/trace.hpp"
#include "io/formats.hpp"
#include "io/transfer.hpp"

namespace interlane::detail {

file_in_progress::file_in_progress(const std::string& path, save_options options)
    : options_(std::move(options)), format_(output_format(path, options_)), output_(path) {}

sink& file_in_progress::begin(contents data) {
  data_ = std::move(data);
  if (options_.layout || !traits_of(format_).takes.layout)
    set_layout(data_, options_.layout.value_or("aos"));
  sink_ = open_sink(output_, format_, data_, options_);
  return *sink_;
}

void file_in_progress::fill(const source& from, contents wanted, device through,
                            const std::string& input) {
  const trace_range traced("save");
  sink& to = begin(std::move(wanted));
  transfer(from, data_, to,
           {{.threads = options_.threads, .stream = options_.stream},
            through,
            options_.progress,
            input.empty() ? output_.path() : input});
}

file_contents file_in_progress::publish(std::vector<std::string> notes) {
  sink_.reset();
  file_contents written{
      output_.path(),  format_, output_.size(), std::move(data_.tables), std::move(data_.metadata),
      std::move(notes)};
  output_.publish([&](const std::vector<std::string>& own) {
    written.notes.insert(written.notes.end(), own.begin(), own.end());
    if (options_.review) options_.review(written.notes);
  });
  return written;
}

}  // namespace interlane::detail
