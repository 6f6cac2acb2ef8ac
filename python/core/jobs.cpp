#include "jobs.hpp"

#include <malloc.h>

#include <algorithm>

#include "interlane/algorithm/compact.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "interlane/device/memory.hpp"
#include "interlane/ragged/rows.hpp"
#include "stored.hpp"

namespace interlane::python {
namespace {

// Getting the GIL back from a busy thread takes 5 ms, so short work keeps it.
constexpr std::size_t least_bytes_without_gil = std::size_t{64} << 10;

struct new_records {
  block memory;
  std::size_t count;
};

std::size_t count_of(std::span<const dynamic_view> batches) {
  std::size_t count = 0;
  for (const dynamic_view& batch : batches) count += batch.size();
  return count;
}

bool is_on_host(const dynamic_view& view) { return view.device() == device::cpu; }

/// Runs one job, without the GIL if that is long.
class job_runner {
 public:
  job_runner(const job& what, const job_views& views, const work& call)
      : what_(what),
        sources_(views.sources),
        out_(views.out ? &*views.out : nullptr),
        numbers_(views.numbers ? &*views.numbers : nullptr),
        options_(call.options(out_ == nullptr)) {
    if (!what.results.empty())
      wanted_ = nb::inst_ptr<known_arrangement>(what.results.back().second);
  }

  /// The length of a list's rows shows only in the work.
  bool is_short() const {
    if (what_.kind >= job_kind::concat_lists) return false;
    const std::size_t count = numbers_ != nullptr ? numbers_->size() : count_of(sources_);
    const schema& record = out_ != nullptr ? out_->schema() : wanted_->schema();
    return std::max(count, what_.size.value_or(0)) < least_bytes_without_gil / record.size();
  }

  std::vector<new_records> run() && {
    switch (what_.kind) {
      case job_kind::zeros: zeros(); break;
      case job_kind::concat: concat(sources_, target(count_of(sources_)), options_); break;
      case job_kind::gather: gather(sources_, *numbers_, target(numbers_->size()), options_); break;
      case job_kind::scatter: scatter(sources_[0], *numbers_, *out_, options_); break;
      case job_kind::sort_by_key: sort_by_key(*numbers_, *out_, options_); break;
      case job_kind::bin_by_key:
        bin_by_key(*numbers_, *out_, make_room(what_.size.value()), options_);
        break;
      case job_kind::copy_if:
      case job_kind::remove_copy_if: copy_chosen(); break;
      case job_kind::concat_lists: keep(concat(lists(), device_of(what_.gpu), options_)); break;
      case job_kind::gather_list: keep(gather(lists(), *numbers_, options_)); break;
      case job_kind::pad_list: pad(); break;
    }
    return std::move(made_);
  }

 private:
  dynamic_view make_room(std::size_t count) {
    const device where = device_of(what_.gpu);
    made_.clear();
    made_.push_back({{buffer::to_fill(*wanted_, count, where, options_.stream), what_.gpu}, count});
    return wanted_->view(made_[0].memory.data(), count, where);
  }

  dynamic_view target(std::size_t count) { return out_ != nullptr ? *out_ : make_room(count); }

  void zeros() {
    const std::size_t count = what_.size.value();
    made_.push_back({allocate_block(*wanted_, count, what_.gpu, options_.stream), count});
    if (what_.gpu != no_gpu) made_[0].memory.fill_with_zeros(options_.stream);
  }

  void copy_chosen() {
    const auto room = [this](std::size_t count) { return make_room(count); };
    if (what_.kind == job_kind::copy_if) {
      copy_if(sources_[0], room, *numbers_, options_);
    } else {
      remove_copy_if(sources_[0], room, *numbers_, options_);
    }
  }

  std::vector<csr_list> lists() const {
    std::vector<csr_list> batches;
    for (std::size_t i = 0; i + 1 < sources_.size(); i += 2)
      batches.emplace_back(what_.list_name, sources_[i], sources_[i + 1]);
    return batches;
  }

  void keep(dynamic_vector records) {
    const std::size_t count = records.size();
    made_.push_back({adopt(std::move(records), what_.gpu), count});
  }

  void keep(list_field list) {
    keep(std::move(list.offsets));
    keep(std::move(list.values));
  }

  void pad() {
    const pad_options options{what_.truncates, options_.threads, options_.stream};
    padded_list matrix =
        to_padded(lists().at(0), what_.size, wanted_->view(what_.fill.data(), 1), options);
    keep(std::move(matrix.lengths));
    keep(std::move(matrix.values));
  }

  const job& what_;
  std::span<const dynamic_view> sources_;
  const dynamic_view* out_;
  const dynamic_view* numbers_;
  convert_options options_;
  const arrangement* wanted_ = nullptr;
  std::vector<new_records> made_;
};

/// On a stream of the caller's, the library returns while the GPU still uses pinned memory.
bool must_wait(const job& what, const job_views& views, const work& call) {
  return call.gpu != no_gpu && call.handle != 0 &&
         (std::ranges::any_of(views.sources, is_on_host) || (views.out && is_on_host(*views.out)) ||
          (views.numbers && is_on_host(*views.numbers)) ||
          (!what.results.empty() && what.gpu == no_gpu));
}

bool is_mask(const dynamic_view& integers, const work& call) {
  const gpu_scope scope(call.gpu);
  return all_zero_or_one(integers, call.options());
}

}  // namespace

nb::object run(const job& what, const job_views& views, ordered_work& call) {
  call.use_gpu(what.gpu);
  call.start();
  call.is_repeatable = false;  // A later job may use what this one makes.
  job_runner runner(what, views, call);
  std::vector<new_records> made;
  {
    std::optional<interruptible> released;
    if (call.gpu != no_gpu || !runner.is_short())
      released.emplace(views.out ? unfinished_output::kept : unfinished_output::discarded);
    const gpu_scope scope(call.gpu);
    made = std::move(runner).run();
    if (must_wait(what, views, call)) synchronize(call.stream());
  }
  const auto result = [&](std::size_t k) {
    const nb::object memory = nb::cast(std::move(made[k].memory));
    if (what.gpu != no_gpu) call.own_block(memory);
    const auto& [record, arranged] = what.results.at(k);
    return nb::cast(stored_records::whole(record, arranged, memory, made[k].count));
  };
  if (made.empty()) return nb::bool_(true);
  return made.size() == 1 ? result(0) : nb::make_tuple(result(0), result(1));
}

void bind_jobs(nb::module_& module) {
  using nb::arg;
  nb::enum_<job_kind>(module, "Kind")
      .value("zeros", job_kind::zeros)
      .value("concat", job_kind::concat)
      .value("gather", job_kind::gather)
      .value("scatter", job_kind::scatter)
      .value("sort_by_key", job_kind::sort_by_key)
      .value("bin_by_key", job_kind::bin_by_key)
      .value("copy_if", job_kind::copy_if)
      .value("remove_copy_if", job_kind::remove_copy_if)
      .value("concat_lists", job_kind::concat_lists)
      .value("gather_list", job_kind::gather_list)
      .value("pad_list", job_kind::pad_list);
  nb::class_<job>(module, "Job")
      .def(nb::init<job_kind, decltype(job::results), int, std::optional<std::size_t>, std::string,
                    std::string, bool>(),
           arg("kind"), arg("results") = nb::tuple(), arg("gpu") = no_gpu, arg("size") = nb::none(),
           arg("list_name") = "", arg("fill") = "", arg("truncates") = false);

  module.def("all_zero_or_one", is_mask, until_interrupted());
  module.def("match_notes", [](const schema& from, const schema& to) {
    const plan matched(from, "aos", to, "aos");
    return std::vector(matched.notes().begin(), matched.notes().end());
  });
  module.def(
      "release_memory",
      [] {
        release_memory();
#ifdef __GLIBC__
        malloc_trim(0);  // Plans are many small blocks, whose pages malloc would keep.
#endif
      },
      without_gil());
}

}  // namespace interlane::python
