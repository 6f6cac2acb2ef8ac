// Loading and saving while something else happens: an interruption, or a change to the input.

#include <fcntl.h>
#include <sys/mman.h>

#include <functional>
#include <thread>

#include "base/interruption.hpp"
#include "interlane/io/file.hpp"
#include "interlane/io/reader.hpp"
#include "io/descriptor.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace interlane {
namespace {

namespace fs = std::filesystem;
using test::message_of;
using test::scratch_folder;
using testing::HasSubstr;

struct interrupted {};

/// Runs `call`, and `disturb` at its poll of this number. Returns whether there was such a poll.
bool disturbed_at(int poll, std::function<void()> disturb, const std::function<void()>& call) {
  static int polls_left;
  static std::function<void()> action;
  polls_left = poll;
  action = std::move(disturb);
  const interruption_scope scope([] {
    if (polls_left-- == 0) action();
  });
  call();
  return polls_left < 0;
}

/// Interrupts `call` at each of its polls in turn, and returns their number.
int interrupt_everywhere(const std::function<void()>& call, const std::function<void()>& check) {
  for (int poll = 0;; ++poll) {
    try {
      EXPECT_FALSE(disturbed_at(poll, [] { throw interrupted(); }, call));
      return poll;
    } catch (const interrupted&) {
      check();
    }
  }
}

dynamic_vector three_batches() { return {"x:f64 y:f64", "aos", std::size_t{3} << 18}; }

TEST(interruption, stops_a_save_in_any_batch_and_leaves_the_old_file) {
  const scratch_folder folder;
  const dynamic_vector records = three_batches();
  const fs::path path = folder.write("a.npy", "old");
  const auto check = [&] {
    EXPECT_EQ(fs::file_size(path), 3U);
    EXPECT_EQ(folder.entries(), 1);
  };
  EXPECT_GT(interrupt_everywhere([&] { save(path, records); }, check), 3);
  EXPECT_GT(fs::file_size(path), records.size_bytes());
}

TEST(interruption, stops_a_load_on_any_number_of_threads) {
  const scratch_folder folder;
  save(folder / "a.npy", three_batches());
  for (const unsigned threads : {1U, 3U}) {
    const auto call = [&] { load(folder / "a.npy", {.threads = threads}); };
    EXPECT_THROW(disturbed_at(6, [] { throw interrupted(); }, call), interrupted);
  }
}

/// With a time long ago, so that a write shows even on a coarse clock.
fs::path old_file(const scratch_folder& folder, const std::string& name, std::string_view content) {
  const fs::path path = folder.write(name, content);
  fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  return path;
}

TEST(changed_input, is_refused_at_any_read_in_any_format) {
  const scratch_folder folder;
  const dataset rows = load(folder.write("rows.libsvm", "1 0:2 3:4\n"));
  const dynamic_vector records("x:f32 y:f32", "soa", 5);
  for (const std::string name : {"a.libsvm", "a.safetensors", "a.ply", "a.npy"}) {
    name == "a.npy" ? save(folder / name, records) : save(folder / name, rows);
    const std::string whole = folder.read(name);
    for (const std::string& changed : {whole, whole + whole, whole.substr(0, 5)}) {
      for (int poll = 0;; ++poll) {
        const fs::path path = old_file(folder, name, whole);
        try {
          EXPECT_FALSE(disturbed_at(
              poll, [&] { folder.write(name, changed); }, [&] { load(path, {.threads = 1}); }));
          EXPECT_GT(poll, 1);
          break;
        } catch (const file_error& fault) {
          EXPECT_THAT(fault.what(), HasSubstr(name + ": the file changed while"));
        }
      }
    }
  }
}

TEST(changed_input, is_refused_though_its_time_is_set_back) {
  const scratch_folder folder;
  const fs::path path = old_file(folder, "a.libsvm", "1 0:2\n");
  const auto time = fs::last_write_time(path);
  const auto rewrite = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // A tick of the coarsest clock.
    fs::last_write_time(folder.write("a.libsvm", "2 0:3\n"), time);
  };
  EXPECT_THAT(message_of<file_error>([&] { disturbed_at(1, rewrite, [&] { load(path); }); }),
              HasSubstr("changed while"));
}

TEST(changed_input, is_refused_if_an_integer_turns_real_between_the_passes) {
  const scratch_folder folder;
  const std::string text = "%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 125\n";
  const fs::path path = folder.write("a.mtx", text);
  const detail::descriptor writable(open(path.c_str(), O_RDWR | O_CLOEXEC));
  void* const map = mmap(nullptr, text.size(), PROT_WRITE, MAP_SHARED, writable.get(), 0);
  ASSERT_NE(map, MAP_FAILED);
  // Only the first write to a mapped page moves the file's times.
  char& digit = static_cast<char*>(map)[text.rfind('2')];
  digit = '3';
  const reader measured(path);
  digit = '.';
  EXPECT_THAT(message_of<file_error>([&] { measured.read(); }),
              HasSubstr("a.mtx: the file changed while it was being read"));
  munmap(map, text.size());
}

TEST(changed_input, is_not_one_that_is_replaced_moved_or_protected) {
  const scratch_folder folder;
  const fs::path path = folder / "a.libsvm";
  for (const std::function<void()>& disturb : std::vector<std::function<void()>>{
           [&] { fs::rename(folder.write("new", "1\n2\n"), path); },
           [&] { fs::rename(path, folder / "moved"); }, [&] { fs::remove(path); },
           [&] { fs::create_hard_link(path, folder / "twin"); },
           [&] { fs::permissions(path, fs::perms::owner_all); }}) {
    old_file(folder, "a.libsvm", "1 0:2\n");
    EXPECT_TRUE(disturbed_at(1, disturb, [&] { EXPECT_EQ(load(path).tables.at(0).size(), 1U); }));
  }
}

}  // namespace
}  // namespace interlane
