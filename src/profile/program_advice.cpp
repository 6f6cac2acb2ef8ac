#include "interlane/profile/program_advice.hpp"

#include <algorithm>
#include <numeric>

#include "advise/type_name.hpp"
#include "advise/words.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "profile/choice.hpp"
#include "profile/paste.hpp"
#include "profile/records.hpp"
#include "profile/signature.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr double least_update_gain = 1.1;

/// `file:9` comes before `file:10`.
bool is_earlier_line(const std::string& a, const std::string& b) {
  const auto key = [](std::string_view line) {
    return std::tuple(line.substr(0, line.rfind(':')), line.size(), line);
  };
  return key(a) < key(b);
}

class program_advisor {
 public:
  program_advisor(const trace_data& traced, std::vector<traced_type> given,
                  const gpu_constants& gpu)
      : traced_(traced),
        gpu_(gpu),
        given_(names_of(given)),
        model_(traced, std::move(given), gpu),
        chosen_(choose_layouts(model_, gpu)),
        advised_us_(model_.total_us(chosen_.advised)) {}

  program_advice advise() {
    program_advice made{traced_.program, traced_.gpu, traced_.partial};
    for (std::size_t kernel = 0; kernel < traced_.kernels.size(); ++kernel)
      made.kernels.push_back(advice_on_kernel(kernel));
    const std::vector<double> shares = traffic_shares();
    for (std::size_t family = 0; family < model_.families().size(); ++family) {
      array_advice each = advice_on_family(family);
      for (const std::size_t array : model_.families()[family].arrays) {
        each.count = model_.arrays()[array].count;
        each.traffic_share = shares[array];
        each.uses = uses_of(array, each.record);
        made.arrays.push_back(each);
      }
    }
    std::ranges::stable_sort(made.arrays, std::greater(), &array_advice::traffic_share);
    add_code(made.arrays);
    made.predicted_speedup = to_digits(model_.total_us(model_.as_it_is()) / advised_us_, 3);
    made.verdict = verdict_on(made);
    made.notes = notes_on(made);
    return made;
  }

 private:
  kernel_advice advice_on_kernel(std::size_t kernel) {
    const traced_kernel& traced = traced_.kernels[kernel];
    const double measured = model_.measured_us(kernel);
    const auto rounded = [&](double us) { return us == measured ? us : to_digits(us, 4); };
    kernel_advice made{bare_name(traced.name), traced.name, traced.calls, measured,
                       rounded(model_.kernel_us(kernel, chosen_.advised))};
    if (traced.launches.empty()) return made;
    made.limit = model_.limit_of(kernel, model_.as_it_is());
    if (is_thrusts_own_work(traced.name)) return made;
    const double updated = model_.kernel_us(kernel, model_.as_it_is(), true);
    if (updated * least_update_gain < measured) made.through_update_us = rounded(updated);
    return made;
  }

  std::vector<double> traffic_shares() const {
    std::vector<double> shares = model_.bytes_by_array();
    const double all = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share = share > 0 ? to_digits(share / all, 3) : 0;
    return shares;
  }

  /// The kernel whose time differs most from what it would be with `base`, and by how much.
  std::string reason_for(const layout_choice& choice, const layout_choice& base,
                         std::size_t family) {
    std::size_t most = model_.kernels_on(family)[0];
    const auto change = [&](std::size_t kernel) {
      return std::abs(model_.kernel_us(kernel, choice) - model_.kernel_us(kernel, base));
    };
    for (const std::size_t kernel : model_.kernels_on(family)) {
      if (change(kernel) > change(most)) most = kernel;
    }
    const double gain = model_.kernel_us(most, base) / model_.kernel_us(most, choice);
    const std::string name = brief_name(traced_.kernels[most].name);
    const std::string limit = model_.limit_of(most, choice);
    if (std::abs(gain - 1) < 0.01) return fmt::format("{} is limited by {}.", name, limit);
    return gain > 1
               ? fmt::format("{} is {:.2f}x as fast, and then limited by {}.", name, gain, limit)
               : fmt::format("{} takes {:.2f}x as long, limited by {}.", name, 1 / gain, limit);
  }

  array_advice advice_on_family(std::size_t family) {
    const auto& [arrays, type, has_names] = model_.families()[family];
    array_advice made{type.record, 0, type.name, has_names, family};
    const std::string name = type_to_paste(type.name);
    layout_choice base = chosen_.advised;
    base[family] = "aos";
    for (const layout& rule : chosen_.candidates[family]) {
      layout_choice choice = base;
      choice[family] = rule;
      made.layouts.push_back({.layout = rule,
                              .predicted_us = to_digits(model_.total_us(choice), 4),
                              .reason = reason_for(choice, base, family),
                              .cpp_type = cpp_type(type.record, rule, name)});
    }
    std::ranges::stable_sort(made.layouts, {}, &layout_advice::predicted_us);
    for (layout_advice& each : made.layouts)
      each.ties_with_best = each.predicted_us <= made.layouts[0].predicted_us * least_advised_gain;
    made.best = chosen_.advised[family];
    made.predicted_speedup = to_digits(model_.total_us(base) / advised_us_, 3);
    return made;
  }

  void add_code(std::vector<array_advice>& arrays) const {
    std::vector<std::size_t> shown;
    std::set<std::size_t> seen;
    for (const array_advice& each : arrays) {
      if (seen.insert(each.family).second) shown.push_back(each.family);
    }
    const auto code = code_to_paste(model_.families(), chosen_.advised, shown);
    for (array_advice& each : arrays) each.code = code[each.family];
  }

  std::vector<array_use> uses_of(std::size_t array, const schema& record) const {
    struct merged_use {
      std::set<byte_span> read, written;
      std::set<std::string, decltype(&is_earlier_line)> lines{is_earlier_line};
      double calls = 0;
      double visits = 0;
    };
    std::map<std::tuple<std::size_t, access_order, std::uint64_t>, merged_use> merged;
    for (const modelled_launch& launch : model_.launches()) {
      for (const access_stream& stream : launch.streams) {
        if (stream.array != array) continue;
        merged_use& use = merged[{launch.kernel, stream.order, stream.stride}];
        use.read.insert(stream.read.begin(), stream.read.end());
        use.written.insert(stream.written.begin(), stream.written.end());
        for (const traced_instruction* each : stream.instructions) {
          if (!each->source.empty()) use.lines.insert(each->source);
        }
        use.calls += launch.calls();
        use.visits += launch.calls() * stream.visits;
      }
    }
    std::vector<array_use> uses;
    uses.reserve(merged.size());
    for (const auto& [key, use] : merged) {
      const auto [kernel, order, stride] = key;
      uses.push_back({kernel,
                      names_of_leaves(record, leaves_under(record, use.read)),
                      names_of_leaves(record, leaves_under(record, use.written)),
                      order,
                      stride,
                      to_digits(use.visits / use.calls, 4),
                      {use.lines.begin(), use.lines.end()}});
    }
    return uses;
  }

  std::string verdict_on(const program_advice& made) const {
    if (model_.launches().empty()) return "No advice: none of the kernels' accesses were sampled.";
    if (made.arrays.empty()) return "Leave it: the kernels use no array of structs.";
    std::vector<std::string> changes;
    std::set<std::size_t> named;
    double most_gain = 1;
    for (const array_advice& each : made.arrays) {
      most_gain = std::max(most_gain, advised_us_ / each.layouts[0].predicted_us);
      if (each.best == "aos" || !named.insert(each.family).second) continue;
      changes.push_back(
          fmt::format("{} for {}", each.best.text(),
                      each.type_name.empty()
                          ? fmt::format("the records of {}", count_of(each.record.size(), "byte"))
                          : each.type_name));
    }
    if (!changes.empty())
      return fmt::format("Use {}: all kernels together would be {:.2f}x as fast.",
                         join(changes, ", and "), made.predicted_speedup);
    if (most_gain < 1.005) return "Leave it: no other layout is faster.";
    return most_gain < least_advised_gain
               ? fmt::format(
                     "Leave it: another layout would gain only {:.2f}x, which is within the "
                     "prediction's error.",
                     most_gain)
               : fmt::format(
                     "Leave it: another layout might gain {:.2f}x, but only if what some kernels "
                     "gain outweighs what others lose.",
                     most_gain);
  }

  std::vector<std::string> notes_on(const program_advice& made) const {
    std::vector<std::string> notes = traced_.notes;
    double unsampled = 0;
    for (const kernel_advice& each : made.kernels)
      unsampled += each.limit.empty() ? each.measured_us : 0;
    if (const double share = unsampled / advised_us_ / made.predicted_speedup;
        share >= 0.01 && !model_.launches().empty())
      notes.push_back(fmt::format(
          "Kernels with {:.0f}% of the time were not sampled, and are taken to stay as they are.",
          100 * share));
    if (std::ranges::count(made.arrays, false, &array_advice::has_names) > 0)
      notes.emplace_back(
          "Fields like at_8 are named by their offsets. For their names, build with -g, or give "
          "the struct's header.");
    for (const std::string& name : given_) {
      if (std::ranges::none_of(made.arrays, [&](const array_advice& each) {
            return each.has_names && each.type_name == name;
          }))
        notes.push_back(fmt::format("No array has the records of {}.", name));
    }
    if (model_.families().size() > most_ranked_families)
      notes.push_back(fmt::format("Of {} structs, only the {} with the most traffic were ranked.",
                                  model_.families().size(), most_ranked_families));
    if (traced_.gpu != gpu_.name)
      notes.push_back(
          fmt::format("It ran on the {}, but the model is of the {}; interlane advise --calibrate "
                      "fits one to another GPU.",
                      traced_.gpu, gpu_.name));
    return notes;
  }

  const trace_data& traced_;
  const gpu_constants& gpu_;
  std::vector<std::string> given_;
  program_model model_;
  chosen_layouts chosen_;
  double advised_us_;
};

}  // namespace
}  // namespace detail

program_advice advise(const trace& traced, const trace_options& options) {
  using namespace detail;
  std::vector<traced_type> given;
  for (const named_record& each : options.structs) {
    check_type_name(each.type_name);
    for (const traced_type& own : trace_data::of(traced).types) {
      if (own.name == each.type_name && own.record.size() != each.found.record.size())
        fail("{} has {} in the header, but {} in the traced program", own.name,
             count_of(each.found.record.size(), "byte"), own.record.size());
    }
    given.push_back({each.type_name, each.found.record, each.found.missing_lines});
  }
  return program_advisor(trace_data::of(traced), std::move(given), gpu_constants::of(options.gpu))
      .advise();
}

}  // namespace interlane
