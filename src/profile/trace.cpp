// A trace as JSON. Requests are most of it, so each is one string:
//
//   "3 ffffffff 7f2c40000000 +28*31"
//
// is instruction 3, with all lanes. The first has the address 0x7f2c40000000, and each of the next
// 31 that of the lane before it plus 28.

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <limits>

#include "io/input_file.hpp"
#include "io/json.hpp"
#include "io/output_file.hpp"
#include "io/text.hpp"
#include "io/text_lines.hpp"
#include "profile/json_list.hpp"
#include "profile/trace_data.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr const char* trace_format = "interlane trace";
constexpr std::size_t trace_version = 1;
constexpr std::size_t most_trace_bytes = 128 << 20;
/// No GPU has more, and sums of addresses and sizes then never overflow.
constexpr std::uint64_t most_address = std::uint64_t{1} << 57;

// Writing

std::string request_json(const traced_request& request) {
  const std::vector<std::uint64_t>& at = request.addresses;
  std::string text = fmt::format("\"{} {:x} {:x}", request.instruction, request.lanes, at[0]);
  for (std::size_t first = 1, end = 1; first < at.size(); first = end) {
    const std::uint64_t step = at[first] - at[first - 1];
    while (end < at.size() && at[end] - at[end - 1] == step) ++end;
    text += fmt::format(" {:+}", static_cast<std::int64_t>(step));
    if (end - first > 1) text += fmt::format("*{}", end - first);
  }
  return text + '"';
}

std::string warp_json(const traced_warp& warp) {
  return fmt::format(R"({{"block": {}, "executions": [{}], "requests": {}}})", warp.block,
                     fmt::join(warp.executions, ","), json_list(warp.requests, request_json));
}

std::string instruction_json(const traced_instruction& each) {
  return fmt::format(
      R"({{"pc": {}, "bytes": {}, "reads": {}, "writes": {}, "used_bytes": {}, "low": {}, "high": {}, "cycles": {}, "loop_cycles": {}, "source": {}}})",
      each.pc, each.bytes, each.reads, each.writes, each.used_bytes, each.low, each.high,
      each.cycles, each.loop_cycles, json_bytes(each.source));
}

std::string launch_json(const traced_launch& each) {
  const auto pointer_json = [](const traced_pointer& pointer) {
    return fmt::format(R"({{"address": {}, "type": {}}})", pointer.address,
                       json_bytes(pointer.type));
  };
  const auto allocation_json = [](const live_allocation& block) {
    return fmt::format(R"({{"serial": {}, "address": {}, "bytes": {}}})", block.serial,
                       block.address, block.bytes);
  };
  return fmt::format(
      R"({{"call": {}, "ns": {}, "stands_for_ns": {}, "blocks": {}, "block_threads": {}, "registers": {}, "shared_bytes": {},
"pointers": {},
"allocations": {},
"instructions": {},
"warps": {}}})",
      each.call, each.ns, each.stands_for_ns, each.blocks, each.block_threads, each.registers,
      each.shared_bytes, json_list(each.pointers, pointer_json),
      json_list(each.allocations, allocation_json), json_list(each.instructions, instruction_json),
      json_list(each.warps, warp_json));
}

std::string kernel_json(const traced_kernel& each) {
  return fmt::format(
      R"({{"name": {}, "calls": {}, "ns": {}, "first_ns": {}, "last_ns": {}, "repeats": {}, "launches": {}}})",
      json_bytes(each.name), each.calls, each.ns, each.first_ns, each.last_ns, each.repeats,
      json_list(each.launches, launch_json));
}

std::string type_json(const traced_type& each) {
  return fmt::format(R"({{"name": {}, "record": {}, "lines": {}}})", json_bytes(each.name),
                     json_bytes(each.record.text()), json_list(each.lines, json_bytes));
}

// Reading

std::uint64_t bounded(const json_members& owner, const std::string& key, std::uint64_t least,
                      std::uint64_t most = most_address) {
  const std::uint64_t value = owner.number(key);
  if (value < least || value > most)
    fail("\"{}\" is {}; it must be from {} to {}", key, value, least, most);
  return value;
}

std::string text_member(const json_members& owner, const std::string& key) {
  return percent_decode(owner.string(key));
}

std::vector<std::string> text_members(const json_members& owner, const std::string& key) {
  std::vector<std::string> texts = owner.strings(key);
  for (std::string& text : texts) text = percent_decode(text);
  return texts;
}

/// `read` makes an item of each object in the list.
template <class Read>
auto read_list(const json_members& owner, const std::string& key, std::size_t most,
               const Read& read) {
  std::vector<decltype(read(owner))> items;
  if (owner.array(key).size() > most) fail("there are more than {} \"{}\"", most, key);
  for (const json_value* item : owner.array(key))
    items.push_back(read(json_members(*item, fmt::format("each of the \"{}\"", key))));
  return items;
}

traced_request read_request(std::string_view text, const traced_launch& launch) {
  std::string_view rest = text;
  const auto require = [&](bool holds) {
    if (!holds) fail("the request {} is malformed", excerpt(text));
  };
  const auto accept = [&](char symbol) {
    if (!rest.starts_with(symbol)) return false;
    rest.remove_prefix(1);
    return true;
  };
  const auto number = [&](int base, std::uint64_t most) {
    std::uint64_t value = 0;
    const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), value, base);
    require(fault == std::errc() && value <= most);
    rest.remove_prefix(end - rest.data());
    return value;
  };
  traced_request request;
  request.instruction = static_cast<std::uint32_t>(number(10, instruction_slots));
  require(request.instruction < launch.instructions.size() && accept(' '));
  request.lanes = static_cast<std::uint32_t>(number(16, UINT32_MAX));
  require(accept(' '));
  request.addresses = {number(16, most_address)};
  while (accept(' ')) {
    const bool falls = accept('-');
    require(falls || accept('+'));
    const std::uint64_t step = number(10, most_address);
    for (std::uint64_t left = accept('*') ? number(10, logged_lanes) : 1; left > 0; --left) {
      request.addresses.push_back(request.addresses.back() + (falls ? 0 - step : step));
      require(request.addresses.back() <= most_address && request.addresses.size() <= logged_lanes);
    }
  }
  require(rest.empty() &&
          request.addresses.size() == static_cast<std::size_t>(std::popcount(request.lanes)));
  return request;
}

traced_instruction read_instruction(const json_members& in) {
  traced_instruction made{bounded(in, "pc", 0),
                          static_cast<std::uint32_t>(bounded(in, "bytes", 1, 32)),
                          in.is_true("reads"),
                          in.is_true("writes"),
                          static_cast<std::uint32_t>(bounded(in, "used_bytes", 1, UINT32_MAX)),
                          bounded(in, "low", 0)};
  made.high = bounded(in, "high", made.low);
  made.cycles = bounded(in, "cycles", 0);
  made.loop_cycles = bounded(in, "loop_cycles", 0);
  made.source = text_member(in, "source");
  if (!std::has_single_bit(made.bytes)) fail("no instruction moves {} bytes", made.bytes);
  if (!made.reads && !made.writes) fail("an instruction neither reads nor writes");
  return made;
}

class trace_reader {
 public:
  traced_kernel read_kernel(const json_members& in) {
    traced_kernel made{text_member(in, "name"), bounded(in, "calls", 1), bounded(in, "ns", 1),
                       bounded(in, "first_ns", 0)};
    made.last_ns = bounded(in, "last_ns", made.first_ns);
    made.repeats = bounded(in, "repeats", 0, made.calls - 1);
    made.launches = read_list(in, "launches", most_traced_launches,
                              [&](const json_members& each) { return read_launch(each); });
    std::uint64_t rest = made.ns;
    for (const traced_launch& launch : made.launches) {
      if (launch.stands_for_ns > rest)
        fail("the launches of {} stand for more time than it took", excerpt(made.name));
      rest -= launch.stands_for_ns;
    }
    return made;
  }

 private:
  static void count(std::size_t& total, std::size_t more, std::size_t most, const char* what) {
    total += more;
    if (total > most) fail("there are more than {} {}", most, what);
  }

  traced_launch read_launch(const json_members& in) {
    count(launches_, 1, most_traced_launches, "launches");
    traced_launch made{bounded(in, "call", 0),
                       bounded(in, "ns", 1),
                       bounded(in, "stands_for_ns", 1),
                       bounded(in, "blocks", 1),
                       bounded(in, "block_threads", 1, 1024),
                       bounded(in, "registers", 0, 1024),
                       bounded(in, "shared_bytes", 0, 1 << 30)};
    made.pointers = read_list(in, "pointers", 4096, [](const json_members& each) {
      return traced_pointer{bounded(each, "address", 0), text_member(each, "type")};
    });
    std::uint64_t end = 0;
    made.allocations = read_list(in, "allocations", 4096, [&](const json_members& each) {
      const live_allocation block{each.number("serial"), bounded(each, "address", end),
                                  bounded(each, "bytes", 1)};
      end = block.address + block.bytes;
      return block;
    });
    made.instructions = read_list(in, "instructions", instruction_slots, read_instruction);
    count(instructions_, made.instructions.size(), most_traced_instructions, "instructions");
    made.warps = read_list(in, "warps", logged_warps,
                           [&](const json_members& each) { return read_warp(each, made); });
    if (made.warps.empty()) fail("a launch has no \"warps\"");
    return made;
  }

  traced_warp read_warp(const json_members& in, const traced_launch& launch) {
    traced_warp made{in.number("block")};
    for (const std::size_t each : in.numbers("executions")) made.executions.push_back(each);
    if (made.executions.size() != launch.instructions.size())
      fail("a warp must have \"executions\" for each instruction");
    count(requests_, in.array("requests").size(), most_traced_requests, "requests");
    std::vector<std::uint64_t> left = made.executions;
    for (const std::string& text : in.strings("requests")) {
      made.requests.push_back(read_request(text, launch));
      if (left[made.requests.back().instruction]-- == 0)
        fail("a warp has more requests than \"executions\"");
    }
    return made;
  }

  std::size_t launches_ = 0;
  std::size_t instructions_ = 0;
  std::size_t requests_ = 0;
};

}  // namespace

trace_data parse_trace(std::string_view text) {
  const json_document document = parse_json(text, "the trace");
  const json_members in(document.root(), "the trace");
  if (!in.has("format") || in.string("format") != trace_format)
    fail("this is no trace; interlane profile --save makes one");
  if (in.number("version") != trace_version) {
    fail("the trace has version {}, and this interlane reads only version {}", in.number("version"),
         trace_version);
  }
  trace_data made{text_member(in, "program"), text_member(in, "gpu"), in.is_true("partial"),
                  text_members(in, "notes")};
  made.types = read_list(in, "types", 1024, [](const json_members& each) {
    return traced_type{text_member(each, "name"), text_member(each, "record"),
                       text_members(each, "lines")};
  });
  trace_reader reader;
  made.kernels = read_list(in, "kernels", most_traced_kernels,
                           [&](const json_members& each) { return reader.read_kernel(each); });
  if (made.kernels.empty()) fail("the trace has no kernels");
  return made;
}

}  // namespace detail

trace trace::load(const std::filesystem::path& path) {
  using namespace detail;
  const input_file file(path.string());
  if (file.size() > most_trace_bytes) file.fail("this is too large to be a trace");
  try {
    return parse_trace(file.read_text(text_start(file), file.size())).into_trace();
  } catch (const argument_error& fault) {
    file.fail("{}", fault.what());
  }
}

std::string trace::json() const {
  using namespace detail;
  return fmt::format(
      R"({{"format": "{}", "version": {}, "program": {}, "gpu": {}, "partial": {},
"notes": {},
"types": {},
"kernels": {}}}
)",
      trace_format, trace_version, json_bytes(data_->program), json_bytes(data_->gpu),
      data_->partial, json_list(data_->notes, json_bytes), json_list(data_->types, type_json),
      json_list(data_->kernels, kernel_json));
}

void trace::save(const std::filesystem::path& path) const {
  detail::output_file file(path.string());
  file.append(json());
  file.publish();
}

bool trace::is_partial() const noexcept { return data_->partial; }

}  // namespace interlane
