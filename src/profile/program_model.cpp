#include "profile/program_model.hpp"

#include <cmath>
#include <numeric>

#include "advise/update_traffic.hpp"
#include "base/interruption.hpp"
#include "profile/records.hpp"
#include "profile/signature.hpp"

namespace interlane::detail {

program_model::program_model(const trace_data& traced, std::vector<traced_type> given,
                             const gpu_constants& gpu)
    : traced_(traced), gpu_(gpu), types_(std::move(given)) {
  const std::size_t given_count = types_.size();
  types_.insert(types_.end(), traced.types.begin(), traced.types.end());
  arrays_ = find_arrays(traced, types_, given_count);
  const double patch_cycles = patch_cycles_in(traced);
  for (std::size_t kernel = 0; kernel < traced.kernels.size(); ++kernel) {
    for (const traced_launch& launch : traced.kernels[kernel].launches) {
      poll_interruption();
      const launch_shape shape = shape_of(launch, gpu);
      launches_.push_back({kernel, &launch, shape, arithmetic_of(launch, shape, patch_cycles, gpu),
                           streams_of(launch, arrays_)});
    }
  }
  for (const modelled_launch& launch : launches_) {
    auto& by_array = streams_.emplace_back();
    for (const access_stream& stream : launch.streams) by_array[stream.array].push_back(&stream);
    earlier_.push_back(calls_before(launch));
  }
  set_scratch_aside();
  form_families();
  kernels_on_.resize(families_.size());
  families_near_.resize(traced.kernels.size());
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const std::size_t kernel = launches_[i].kernel;
    std::vector<std::size_t> near = earlier_[i];
    near.push_back(i);
    for (const std::size_t other : near) {
      for (const auto& [array, streams] : streams_[other]) {
        const std::optional<std::size_t> family = family_of_[array];
        if (!family) continue;
        families_near_[kernel].insert(*family);
        std::vector<std::size_t>& users = kernels_on_[*family];
        if (other == i && (users.empty() || users.back() != kernel)) users.push_back(kernel);
      }
    }
    anchors_.emplace_back(
        launches_[i].measured_us(), time_of(i, as_it_is()),
        std::ranges::any_of(launches_[i].traced->instructions, &traced_instruction::is_atomic));
  }
}

std::vector<std::size_t> program_model::calls_before(const modelled_launch& own) const {
  std::vector<std::size_t> before;
  const auto add_like = [&](std::size_t kernel) {
    // Where counts shrink, they do so for all kernels, whose calls then have like numbers.
    const auto age = [&](const modelled_launch& each) {
      return static_cast<double>(each.traced->call) /
             static_cast<double>(traced_.kernels[each.kernel].calls);
    };
    const auto nearest = std::ranges::min_element(launches_, {}, [&](const modelled_launch& each) {
      return each.kernel == kernel ? std::abs(age(each) - age(own)) : HUGE_VAL;
    });
    const modelled_launch& model = kernel == own.kernel ? own : *nearest;
    // A kernel's calls may take turns on several arrays.
    for (const modelled_launch& each : launches_) {
      if (&each != &own && each.kernel == kernel && each.traced->blocks == model.traced->blocks)
        before.push_back(&each - launches_.data());
    }
  };
  for (const std::size_t kernel : kernels_between(traced_.kernels, own.kernel)) add_like(kernel);
  add_like(own.kernel);
  return before;
}

void program_model::set_scratch_aside() {
  std::set<std::size_t> users_arrays;
  std::set<std::uint64_t> users_sizes;
  for (const modelled_launch& launch : launches_) {
    if (is_thrusts_own_work(traced_.kernels[launch.kernel].name)) continue;
    for (const access_stream& stream : launch.streams) {
      users_arrays.insert(stream.array);
      if (arrays_[stream.array].holds_structs)
        users_sizes.insert(arrays_[stream.array].record_bytes);
    }
  }
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    if (!users_arrays.contains(i) && users_sizes.contains(arrays_[i].record_bytes))
      arrays_[i].holds_structs = false;
  }
}

void program_model::form_families() {
  std::vector<std::size_t> leaders(arrays_.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t array) {
    while (leaders[array] != array) array = leaders[array] = leaders[leaders[array]];
    return array;
  };
  // Arrays are joined by the name of their struct, and by an instruction that takes both.
  std::map<std::tuple<std::string, std::uint64_t, std::size_t, std::uint64_t>, std::size_t>
      first_with;
  std::map<std::size_t, std::set<byte_span>> touched;
  for (const modelled_launch& launch : launches_) {
    for (const access_stream& stream : launch.streams) {
      const found_array& array = arrays_[stream.array];
      if (!array.holds_structs) continue;
      touched[stream.array].insert(stream.read.begin(), stream.read.end());
      touched[stream.array].insert(stream.written.begin(), stream.written.end());
      const auto join_by = [&](const std::string& name, std::size_t kernel, std::uint64_t pc) {
        const std::size_t other =
            first_with.try_emplace({name, array.record_bytes, kernel, pc}, stream.array)
                .first->second;
        leaders[leader_of(stream.array)] = leader_of(other);
      };
      if (!array.type_name.empty()) join_by(array.type_name, 0, 0);
      for (const traced_instruction* each : stream.instructions)
        join_by("", launch.kernel, each->pc);
    }
  }
  std::map<std::size_t, std::vector<std::size_t>> members;
  for (const auto& [array, spans] : touched) members[leader_of(array)].push_back(array);
  family_of_.resize(arrays_.size());
  for (const auto& [leader, arrays] : members) {
    std::set<byte_span> spans;
    const found_array* best_known = &arrays_[leader];
    for (const std::size_t array : arrays) {
      family_of_[array] = families_.size();
      spans.merge(touched[array]);
      if (best_known->type == nullptr && !arrays_[array].type_name.empty())
        best_known = &arrays_[array];
    }
    families_.push_back({arrays,
                         best_known->type != nullptr
                             ? with_vectors_split(*best_known->type, spans)
                             : traced_type{best_known->type_name,
                                           record_by_offsets(best_known->record_bytes, spans)},
                         best_known->type != nullptr});
  }
}

const array_traffic& program_model::traffic_on(std::size_t launch, std::size_t array,
                                               const layout_choice& choice) {
  const std::optional<std::size_t> family = family_of_[array];
  const std::string& name = family ? choice[*family].text() : std::string();
  const std::tuple key(launch, array, name);
  if (const auto known = replayed_.find(key); known != replayed_.end()) return known->second;
  poll_interruption();
  const std::vector<const access_stream*>& streams = streams_[launch].at(array);
  shared_geometry shape;
  if (family) {
    shape = arrange(families_[*family].type.record, choice[*family]);
  } else {
    std::set<byte_span> spans;
    for (const access_stream* each : streams) {
      spans.insert(each->read.begin(), each->read.end());
      spans.insert(each->written.begin(), each->written.end());
    }
    shape = arrange(record_by_offsets(arrays_[array].record_bytes, spans), "aos");
  }
  return replayed_[key] = replay(streams, *shape, launches_[launch].shape);
}

std::optional<stream_traffic> program_model::updated(std::size_t launch, std::size_t array) const {
  const std::vector<const access_stream*>& streams = streams_[launch].at(array);
  if (!family_of_[array] || streams.size() != 1) return std::nullopt;
  const access_stream& stream = *streams[0];
  // Each record is visited once, and a store that few lanes make gains nothing from the others.
  double loads = 0;
  double stores = 0;
  for (const stream_warp& warp : stream.warps) {
    std::vector<const stream_request*> requests[2];
    for (const stream_request& each : warp.requests)
      requests[each.instruction->writes ? 1 : 0].push_back(&each);
    loads += count_visits(requests[0], arrays_[array].record_bytes, true);
    stores += count_visits(requests[1], arrays_[array].record_bytes, true);
  }
  const launch_shape& shape = launches_[launch].shape;
  const double visits = std::max(loads, stores) * shape.warps / shape.sampled_warps;
  const bool is_atomic = std::ranges::any_of(stream.instructions, &traced_instruction::is_atomic);
  if (is_atomic || stores < 0.9 * loads || visits > 1.5 * stream.records) return std::nullopt;
  const schema& record = families_[*family_of_[array]].type.record;
  const auto moved = traffic_through_update(
      record,
      {leaves_under(record, stream.read), leaves_under(record, stream.written), stream.order});
  if (!moved) return std::nullopt;
  return stream_traffic{*moved, stream.order, visits, 0};
}

std::vector<double> program_model::bytes_by_array() const {
  std::vector<double> bytes(arrays_.size());
  for (const modelled_launch& launch : launches_) {
    for (const access_stream& stream : launch.streams)
      bytes[stream.array] +=
          stream.bytes * launch.calls() * launch.shape.warps / launch.shape.sampled_warps;
  }
  return bytes;
}

call_claims program_model::claims_of(std::size_t launch, const layout_choice& choice) {
  call_claims all;
  all.reserve(streams_[launch].size());
  for (const auto& [array, streams] : streams_[launch])
    all.emplace_back(array, &traffic_on(launch, array, choice).claim);
  return all;
}

std::map<std::size_t, std::vector<reuse>> program_model::reuses_in(std::size_t launch,
                                                                   const layout_choice& choice) {
  const std::size_t kernel = launches_[launch].kernel;
  const call_claims own = claims_of(launch, choice);
  std::vector<call_claims> earlier;
  std::size_t siblings = 0;
  for (const std::size_t other : earlier_[launch]) {
    earlier.push_back(claims_of(other, choice));
    if (launches_[other].kernel == kernel) ++siblings;
  }
  const double repeating = static_cast<double>(traced_.kernels[kernel].repeats) /
                           static_cast<double>(traced_.kernels[kernel].calls);
  std::map<std::size_t, std::vector<reuse>> all;
  for (const auto& [weight, calls] : {std::pair(1 - repeating, std::span(earlier)),
                                      {repeating, std::span(earlier).last(siblings)}}) {
    if (weight == 0) continue;
    for (const auto& [array, reuses] : reuses_of(own, calls)) {
      for (const reuse& each : reuses) all[array].push_back({weight * each.share, each.distance});
    }
  }
  return all;
}

call_time program_model::time_of(std::size_t launch, const layout_choice& choice,
                                 bool through_update) {
  auto reuses = reuses_in(launch, choice);
  std::map<std::size_t, stream_traffic> instead;
  std::vector<array_load> loads;
  for (const auto& [array, streams] : streams_[launch]) {
    const array_traffic& moved = traffic_on(launch, array, choice);
    array_load& load = loads.emplace_back(array_load{moved.streams, moved.counts, reuses[array]});
    if (const auto together = through_update ? updated(launch, array) : std::nullopt) {
      load.streams = std::span(&(instead[array] = *together), 1);
      load.counts.returns = 0;
    }
  }
  return with_memory(launches_[launch].arithmetic, loads, launches_[launch].shape, gpu_);
}

double program_model::kernel_us(std::size_t kernel, const layout_choice& choice,
                                bool through_update) {
  std::string layouts = through_update ? "update" : "";
  for (const std::size_t family : families_near_[kernel]) layouts += '\n' + choice[family].text();
  if (const auto known = kernel_times_.find({kernel, layouts}); known != kernel_times_.end())
    return known->second;
  double measured = 0;
  double predicted = 0;
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const modelled_launch& launch = launches_[i];
    if (launch.kernel != kernel) continue;
    measured += launch.calls() * launch.measured_us();
    predicted += launch.calls() * anchors_[i].microseconds(time_of(i, choice, through_update));
  }
  return kernel_times_[{kernel, layouts}] =
             measured_us(kernel) * (measured > 0 ? predicted / measured : 1);
}

double program_model::measured_us_on(std::size_t family) const {
  double total = 0;
  for (const std::size_t kernel : kernels_on_[family]) total += measured_us(kernel);
  return total;
}

double program_model::total_us(const layout_choice& choice) {
  double total = 0;
  for (std::size_t kernel = 0; kernel < kernel_count(); ++kernel)
    total += families_near_[kernel].empty() ? measured_us(kernel) : kernel_us(kernel, choice);
  return total;
}

std::string program_model::limit_of(std::size_t kernel, const layout_choice& choice) {
  const auto longest = std::ranges::max_element(launches_, {}, [&](const modelled_launch& each) {
    return each.kernel == kernel ? each.traced->stands_for_ns : 0;
  });
  const std::size_t index = longest - launches_.begin();
  return std::string(anchors_[index].limit(time_of(index, choice)));
}

}  // namespace interlane::detail
