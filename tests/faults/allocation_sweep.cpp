// Fails each allocation of each call in turn. The call must throw std::bad_alloc and change
// nothing, or else cope and give its usual result. Either way it must leak no memory, descriptor or
// file. An argument picks the calls whose names start with it.

#include <pthread.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>

#include "failing_heap.hpp"
#include "interlane/advise/advise.hpp"
#include "interlane/algorithm/compact.hpp"
#include "interlane/algorithm/in_place.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "interlane/algorithm/typed.hpp"
#include "interlane/algorithm/zipped.hpp"
#include "interlane/arrow/arrow.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/core.hpp"
#include "interlane/device/memory.hpp"
#include "interlane/io/file.hpp"
#include "interlane/io/reader.hpp"
#include "interlane/ragged/rows.hpp"
#include "interlane/ragged/sliced_ell.hpp"

namespace interlane::test {

struct marked {
  std::uint8_t gone;
};
INTERLANE_RECORD(marked, gone);

struct listed {
  std::span<const float> values;
};
INTERLANE_RECORD(listed, values);

namespace {

namespace fs = std::filesystem;

constexpr const char* record_text = "x:f64 key:u32 y:f32 z:f32 m:u16 gone:u8 n:u8";
constexpr std::size_t few = 300;
// Enough for three threads, and for the conversion engine to take part in the algorithms.
constexpr std::size_t many = 66'000;
constexpr convert_options on_three{.threads = 3};

/// Its keys are a permutation, and every third record is marked as gone.
dynamic_vector make_records(const layout& rule, std::size_t count) {
  dynamic_vector rows(record_text, "aos", count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto n = static_cast<std::uint32_t>(i);
    const auto key = static_cast<std::uint32_t>(i * 7919 % count);
    const std::uint32_t words[] = {n,     i % 5 == 0 ? ~0U : key,    key, 3 * n,
                                   5 * n, i % 3 == 0 ? 1U << 16 : 7U};
    std::memcpy(rows.data() + i * sizeof words, words, sizeof words);
  }
  dynamic_vector arranged(record_text, rule, count);
  convert(rows, arranged, {.threads = 1});
  return arranged;
}

void write_file(const fs::path& path, std::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  std::fwrite(text.data(), 1, text.size(), file);
  std::fclose(file);
}

std::string read_file(const fs::path& path) {
  std::string text(fs::file_size(path), '\0');
  std::FILE* file = std::fopen(path.c_str(), "rb");
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

long entries_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

/// All that a call may change.
struct subject {
  dynamic_vector records;
  dynamic_vector other = dynamic_vector(record_text, "aos", 0);
  fs::path file = {};  ///< It holds "old" before the call.
  dataset loaded = {};
  dynamic_packed packed = {};
  std::string text = {};

  dynamic_view field(const char* name) { return records.view().select({name}); }
};

using call = std::function<void(subject&)>;

bool same_records(const dynamic_vector& a, const dynamic_vector& b) {
  if (a.schema() != b.schema() || a.layout() != b.layout() || a.size() != b.size()) return false;
  if (a.empty() || std::memcmp(a.data(), b.data(), a.size_bytes()) == 0) return true;
  // What lies between the groups is not defined.
  return std::memcmp(dynamic_vector(a).data(), dynamic_vector(b).data(), a.size_bytes()) == 0;
}

bool same_table(const table& a, const table& b) {
  const auto same_list = [](const list_field& x, const list_field& y) {
    return same_records(x.offsets, y.offsets) && same_records(x.values, y.values);
  };
  return a.name == b.name && a.records.has_value() == b.records.has_value() &&
         (!a.records || same_records(*a.records, *b.records)) &&
         std::equal(a.lists.begin(), a.lists.end(), b.lists.begin(), b.lists.end(), same_list);
}

bool same(const subject& a, const subject& b) {
  const auto packed = a.packed.bytes();
  return same_records(a.records, b.records) && same_records(a.other, b.other) && a.text == b.text &&
         a.loaded.metadata == b.loaded.metadata &&
         std::equal(a.loaded.tables.begin(), a.loaded.tables.end(), b.loaded.tables.begin(),
                    b.loaded.tables.end(), same_table) &&
         packed.size() == b.packed.bytes().size() &&
         (packed.empty() ||
          std::memcmp(packed.data(), b.packed.bytes().data(), packed.size()) == 0);
}

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

/// Without the plans and the scratch memory that the library keeps.
long blocks_after_release() {
  release_memory();
  return live_blocks();
}

struct outcome {
  bool refused;
  bool threw;
};

template <class Work, class Object>
outcome run_in_shortage(long granted, bool lasting, const Work& work, Object& tried) {
  bool threw = false;
  release_memory();  // So that the allocations of planning fail in turn too.
  start_shortage(granted, lasting);
  try {
    work(tried);
  } catch (const std::bad_alloc&) {
    threw = true;
  }
  return {end_shortage(), threw};
}

/// Returns whether the call had that many allocations.
bool attempt(const subject& before, const subject& after, const std::string& saved,
             const call& work, long granted, bool lasting) {
  subject tried = before;
  const auto [refused, threw] = run_in_shortage(granted, lasting, work, tried);
  require(same(tried, threw ? before : after),
          threw ? "it threw, but changed the data" : "it returned a wrong result");
  if (before.file.empty()) return refused;
  require(read_file(before.file) == (threw ? "old" : saved), "the file is wrong");
  if (!threw) write_file(before.file, "old");
  return refused;
}

std::string_view chosen_calls;
int failures = 0;

void sweep(const std::string& name, const subject& before, const call& work) {
  if (!name.starts_with(chosen_calls)) return;
  // The name is out before a call that terminates.
  std::printf("%s: ", name.c_str());
  std::fflush(stdout);
  // This run also sets up what the library keeps for good, such as its threads.
  subject after = before;
  work(after);
  const std::string saved = before.file.empty() ? "" : read_file(before.file);
  if (!before.file.empty()) write_file(before.file, "old");
  const long descriptors = entries_in("/proc/self/fd");
  const long files = entries_in(".");
  const long blocks = blocks_after_release();
  long granted = 0;
  try {
    require(!before.file.empty() || !same(before, after), "it has no effect to check");
    for (const bool lasting : {true, false}) {
      // With many records, a second round would take seconds.
      if (!lasting && before.records.size() > few) break;
      for (granted = 0; attempt(before, after, saved, work, granted, lasting); ++granted)
        require(blocks_after_release() <= blocks, "it leaked memory");
    }
    require(granted > 0, "it allocated nothing, so the heap is not the test's");
    require(entries_in("/proc/self/fd") == descriptors, "it leaked a descriptor");
    require(entries_in(".") == files, "it left a file behind");
    std::printf("%ld allocations\n", granted);
  } catch (const std::exception& fault) {
    end_shortage();
    std::printf("FAILED at allocation %ld: %s\n", granted, fault.what());
    ++failures;
  }
}

/// It must come first, while the pool has no threads.
void sweep_without_threads() {
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, std::size_t{1} << 62);
  pthread_setattr_default_np(&impossible);
  const dynamic_vector expected = make_records("soa", many);
  const subject start{make_records("aos", many), {record_text, "soa", many}};
  sweep("convert when no thread can start", start, [&](subject& s) {
    convert(s.records, s.other, on_three);
    require(std::memcmp(s.other.data(), expected.data(), expected.size_bytes()) == 0,
            "records are missing");
  });
  require(entries_in("/proc/self/task") == 1, "a thread did start");
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
  pthread_attr_destroy(&impossible);
}

void sweep_descriptions() {
  const subject start{make_records("soa", few), {record_text, "aosoa:7", few}};
  sweep("schema", start, [](subject& s) {
    s.text = schema("id:u16 \"a long name, in quotes\":{x:f32 y:f32}[2] m:f64[2][2]").text();
  });
  sweep("layout", start, [](subject& s) {
    const layout rule = "groups:x,key,gone/y,z@4";
    s.text = rule.text() + std::to_string(rule.size_bytes(s.records.schema(), few));
  });
  sweep("a refusal", start, [](subject& s) {
    try {
      s.field("absent");
    } catch (const argument_error& fault) {
      s.text = fault.what();
    }
  });
  sweep("plan", start, [](subject& s) {
    plan(s.records, s.other, {{"y", "z"}, {"z", "y"}}).run(s.records, s.other);
  });
  sweep("dynamic_vector", start, [](subject& s) { s.other = s.records; });
  sweep("dynamic_vector of mapped pages", start,
        [](subject& s) { s.text = dynamic_vector("x:u8", "aos", 5 << 20).layout().text(); });
  sweep("advise", start,
        [](subject& s) { s.text = advise("x:f32 y:f32", 1000, {"read=x write=x"}).best().reason; });
}

void sweep_algorithms(const layout& rule, std::size_t count, const convert_options& options) {
  subject start{make_records(rule, count), make_records("columns", count)};
  const auto check = [&](const std::string& name, const call& work) {
    sweep(name + " in " + rule.text(), start, work);
  };
  check("convert",
        [&](subject& s) { convert(s.records, s.other, {{"y", "z"}, {"z", "y"}}, options); });
  check("scatter", [&](subject& s) { scatter(s.records, s.field("key"), s.other, options); });
  const auto swapped_halves = [](const subject& s) {
    const dynamic_view all = s.records;
    return std::vector{all.slice(100, all.size() - 100), all.slice(0, 100)};
  };
  check("concat", [&](subject& s) { concat(swapped_halves(s), s.other, options); });
  check("gather from batches",
        [&](subject& s) { gather(swapped_halves(s), s.field("key"), s.other, options); });
  // Some of these keys are NaNs, whose bits the sort itself does not keep.
  check("sort_by_key with keys apart",
        [&](subject& s) { sort_by_key(s.other.view().select({"x"}), s.records, options); });
  start.other = dynamic_vector("start:u32", "aosoa:2", 3);
  check("bin_by_key",
        [&](subject& s) { bin_by_key(s.field("gone"), s.records, s.other, options); });
  start.other = dynamic_vector(record_text, "columns", 0);
  check("gather", [&](subject& s) { gather(s.records, s.field("key"), s.records, options); });
  check("sort_by_key", [&](subject& s) { sort_by_key(s.field("key"), s.records, options); });
  check("copy_if", [&](subject& s) { copy_if(s.records, s.other, s.field("gone"), options); });
  check("erase_if", [&](subject& s) { erase_if(s.records, s.field("gone"), options); });
  check("remove_if", [&](subject& s) {
    s.text = std::to_string(remove_if(s.records, s.field("gone"), options));
  });
  check("convert_in_place by pages",
        [&](subject& s) { convert_in_place(s.records, "groups:x/key", options); });
  check("convert_in_place to tiles",
        [&](subject& s) { convert_in_place(s.records, "aosoa:16", options); });
}

void sweep_files() {
  write_file("mesh.ply",
             "ply\nformat ascii 1.0\ncomment a test of allocations\n"
             "element vertex 2\nproperty float x\nproperty uchar red\n"
             "element face 2\nproperty list uchar int corners\nend_header\n"
             "0.5 1\n1.5 2\n3 0 1 0\n1 1\n");
  write_file("rows.libsvm", "# a comment\n1 qid:3 1:0.5 7:2\n-1 qid:4 2:1.5 # another\n");
  write_file("rows.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 5\n");
  const dataset mesh = load("mesh.ply");
  const dataset rows = load("rows.libsvm");
  const dataset matrix = load("rows.mtx");
  const dynamic_packed packed = pack(matrix.tables[0]);
  subject start{{"x:f32 n:u8[2]", "soa", 3}};

  sweep("pack", start, [&](subject& s) { s.packed = pack(rows.tables[0], {.sort_window = 2}); });
  sweep("unpack", start, [&](subject& s) { s.loaded.tables.push_back(unpack(packed)); });
  sweep("to_arrow and from_arrow", start, [&](subject& s) {
    arrow_handle<ArrowArrayStream> stream;
    to_arrow({.batches = {rows.tables[0].view(), rows.tables[0].view()}}, stream.get());
    s.loaded.tables.push_back(to_table(from_arrow(stream.get()), "aos"));
  });
  const table_view twice{.batches = {rows.tables[0].view(), rows.tables[0].view()}};
  const std::vector<int> wanted{3, 0, 3};
  sweep("gather of a table", start, [&](subject& s) {
    s.loaded.tables.push_back(gather(twice, {"i:i32", "aos", wanted.data(), 3}, "soa"));
  });
  sweep("to_padded", start, [&](subject& s) {
    s.other = to_padded(mesh.at("face").lists[0].view(), 4, std::int32_t{-1}).values;
  });
  sweep("batches", start, [&](subject& s) {
    std::vector<table> all;
    for (table& batch : batches(twice, 3)) all.push_back(std::move(batch));
    s.loaded.tables = std::move(all);
  });
  sweep("followed_by", start, [](subject& s) {
    s.loaded = reader("rows.libsvm").followed_by(reader("rows.libsvm")).read();
  });
  sweep("to_sliced_ell", start, [&](subject& s) { s.other = to_sliced_ell(packed).values; });

  const auto save_and_load = [&](const std::string& name, const call& saves,
                                 const load_options& options = {}) {
    start.file = name;
    sweep("save " + name, start, saves);
    saves(start);
    start.file.clear();
    sweep("load " + name, start, [&](subject& s) { s.loaded = load(name, options); });
  };
  const call save_records = [](subject& s) { save(s.file, s.records); };
  const call save_mesh = [&](subject& s) { save(s.file, mesh); };
  save_and_load("a.npy", save_records);
  save_and_load("a.bin", save_records, {.record = start.records.schema()});
  save_and_load("text.ply", save_mesh);
  save_and_load("binary.ply", [&](subject& s) {
    save(s.file, mesh, {.ply_encoding = ply_encoding::binary_big_endian});
  });
  save_and_load("mesh.safetensors", save_mesh, {.layout = "soa", .fields = {"x", "corners"}});
  save_and_load("packed.safetensors", [&](subject& s) { save(s.file, packed); });
  save_and_load("a.libsvm", [&](subject& s) { save(s.file, rows); });
  save_and_load("a.mtx", [&](subject& s) { save(s.file, matrix); });
  sweep("map", start,
        [](subject& s) { s.loaded.tables.push_back(to_table(reader("a.npy").map(), "soa")); });
  sweep("load_packed", start, [](subject& s) { s.packed = load_packed("packed.safetensors"); });

  gpu_model::h100().save("gpu.json");
  sweep("gpu_model::load", start, [](subject& s) { s.text = gpu_model::load("gpu.json").name(); });
  start.file = "gpu.json";
  sweep("gpu_model::save", start, [](subject& s) { gpu_model::h100().save(s.file); });
}

/// Paths that only megabytes of data take.
void sweep_large_data() {
  const subject start{make_records("aos", few + 1)};  // More than a few, for one round.
  const dynamic_vector rows = make_records("aos", 350'000);
  sweep("convert past the cache", start, [&](subject& s) {
    dynamic_vector columns(record_text, "soa", rows.size());
    convert(rows, columns, {.threads = 1});
    s.other = std::move(columns);
  });
  save("large.npy", rows);
  sweep("load in parts", start, [](subject& s) { s.loaded = load("large.npy", {.threads = 2}); });

  const std::string blanks(600'000, ' ');
  write_file("large.libsvm", "1 2:3" + blanks + "\n4 5:6" + blanks + "\n7 8:9\n");
  sweep("load text on threads", start,
        [](subject& s) { s.loaded = load("large.libsvm", {.threads = 2}); });

  std::vector<std::int32_t> offsets;
  for (std::int32_t end = 0; end < 300'000; end += end % 31 + 7) offsets.push_back(end);
  const std::vector<float> values(offsets.back(), 1);
  const csr_view lists{.lists = {{"values", offsets, values}}};
  sweep("pack on threads", start, [&](subject& s) { s.packed = pack(lists, {.threads = 2}); });
}

/// `make()` gives an object that a call changes and nothing shares, and `text_of` describes it.
template <class Make, class Work, class Text>
void sweep_object(const std::string& name, const Make& make, const Work& work,
                  const Text& text_of) {
  if (!name.starts_with(chosen_calls)) return;
  auto usual = make();
  const std::string before = text_of(usual);
  work(usual);
  const std::string after = text_of(usual);
  long granted = 0;
  for (const bool lasting : {true, false}) {
    bool refused = true;
    for (granted = 0; refused; ++granted) {
      auto tried = make();
      const outcome result = run_in_shortage(granted, lasting, work, tried);
      refused = result.refused;
      if (text_of(tried) == (result.threw ? before : after) && after != before) continue;
      std::printf("%s: FAILED at allocation %ld\n", name.c_str(), granted);
      ++failures;
      return;
    }
  }
  std::printf("%s: %ld allocations\n", name.c_str(), granted - 1);
}

void sweep_refills() {
  const std::vector<float> values(1'200'000, 2);
  const auto lists_of = [&](std::size_t count, std::size_t longest) {
    std::vector<listed> rows(count);
    for (std::size_t i = 0; i < count; ++i) rows[i].values = {values.data(), i * 7 % longest};
    return rows;
  };
  const auto text_of = [](const packed_vector<listed>& packed) {
    std::string text(reinterpret_cast<const char*>(packed.bytes().data()), packed.bytes().size());
    for (std::size_t i = 0; i < packed.size(); ++i) text += std::to_string(packed[i].values.size());
    return text;
  };
  const auto check = [&](const char* name, const std::vector<listed>& first,
                         const std::vector<listed>& second) {
    sweep_object(
        name, [&] { return pack(first); },
        [&](packed_vector<listed>& packed) { packed.assign(second, {.threads = 2}); }, text_of);
  };
  check("assign more", lists_of(40, 5), lists_of(90, 11));
  check("assign in the same memory", lists_of(90, 11), lists_of(40, 5));
  check("assign in the same memory, in several chunks", lists_of(400, 3001), lists_of(300, 2903));

  const dynamic_vector records = make_records("soa", few);
  const dynamic_view mask = records.view().select({"gone"});
  sweep_object(
      "copy_if to a typed vector", [] { return vector<marked, soa>(3, {9}); },
      [&](vector<marked, soa>& to) { copy_if(records, to, mask); },
      [](const vector<marked, soa>& to) {
        std::string text;
        for (const marked each : to) text += std::to_string(each.gone);
        return text;
      });
}

struct zipped_subject {
  vector<marked, aosoa<4>> marks{{0}, {1}, {0}, {1}, {0}};
  std::vector<int> keys{3, 0, 4, 1, 2};
  vector<marked, soa> copied_marks{{7}};
  std::vector<int> copied_keys{7};

  auto both() { return zip(marks, keys); }

  std::string text() const {
    std::string made;
    for (const marked each : marks) made += std::to_string(each.gone);
    for (const marked each : copied_marks) made += "," + std::to_string(each.gone);
    for (const int key : keys) made += " " + std::to_string(key);
    for (const int key : copied_keys) made += ";" + std::to_string(key);
    return made;
  }
};

void sweep_zips() {
  const auto check = [](const char* name, const std::function<void(zipped_subject&)>& work) {
    sweep_object(name, [] { return zipped_subject(); }, work, std::mem_fn(&zipped_subject::text));
  };
  const auto is_gone = [](const auto& mark, int) { return mark.gone; };
  check("zip in sort_by_key", [](zipped_subject& s) { sort_by_key(s.keys, s.both()); });
  check("zip in gather", [](zipped_subject& s) { gather(s.both(), s.keys, s.both()); });
  check("zip in erase_if", [&](zipped_subject& s) { erase_if(s.both(), is_gone); });
  check("zip in copy_if",
        [&](zipped_subject& s) { copy_if(s.both(), zip(s.copied_marks, s.copied_keys), is_gone); });
}

void check_release() {
  if (!std::string_view("release_memory").starts_with(chosen_calls)) return;
  dynamic_vector records = make_records("aos", 350'000);
  release_memory();
  const long blocks = live_blocks();
  sort_by_key(records.view().select({"key"}), records, {.threads = 1});
  const bool keeps = live_blocks() > blocks;
  release_memory();
  const bool passes = keeps && live_blocks() == blocks;
  std::printf("release_memory: %s\n", passes ? "passed" : "FAILED");
  failures += passes ? 0 : 1;
}

int run(std::string_view chosen) {
  chosen_calls = chosen;
  std::string folder = fs::temp_directory_path() / "interlane-XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, "cannot make a temporary folder");
  fs::current_path(folder);
  sweep_without_threads();
  sweep_descriptions();
  sweep_algorithms("aos", few, {});
  sweep_algorithms("soa", many, {.threads = 1});
  sweep_algorithms("aosoa:8", many, on_three);
  sweep_files();
  sweep_large_data();
  sweep_refills();
  sweep_zips();
  check_release();
  fs::remove_all(folder);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace interlane::test

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) { return interlane::test::run(argc > 1 ? argv[1] : ""); }
