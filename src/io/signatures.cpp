#include "io/signatures.hpp"

#include <algorithm>
#include <array>

#include "io/format_traits.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

using namespace std::string_view_literals;

bool is_gzip(const file_ends& file) {
  const std::size_t flags = file.number(3);
  const std::size_t effort = file.number(8);
  const std::size_t system = file.number(9);
  if (file.size() < 20 || flags >= 32 || (effort != 0 && effort != 2 && effort != 4) ||
      (system > 19 && system != 255)) {
    return false;
  }
  if (flags != 0) return file.number(10, 2) != 0;  // A name, a comment or an extra field.
  const std::size_t block_type = file.number(10) >> 1 & 3;
  return block_type == 0 ? (file.number(11, 2) ^ file.number(13, 2)) == 0xFFFF : block_type != 3;
}

/// The first block must fit the file, and end it if it is the last.
bool is_zstd(const file_ends& file) {
  const std::size_t flags = file.number(4);
  const bool one_segment = (flags & 32) != 0;
  const std::size_t size_bytes = flags < 64 ? (one_segment ? 1 : 0) : 1U << (flags >> 6);
  const std::size_t start = (one_segment ? 5 : 6) + (1U << (flags & 3)) / 2 + size_bytes;
  const std::size_t block = file.number(start, 3);
  const std::size_t type = block >> 1 & 3;
  const std::size_t checksum_bytes = flags & 4;
  const std::size_t end = start + 3 + (type == 1 ? 1 : block >> 3);
  if ((flags & 24) != 0 || type == 3 || block >> 3 > 128 << 10) return false;
  if ((block & 1) == 0) return block >> 3 > 0 && end < file.size();
  // Another frame may follow.
  return end + checksum_bytes == file.size() || file.has(end + checksum_bytes, "\x28\xB5\x2F\xFD");
}

bool is_lz4(const file_ends& file) {
  return (file.number(4) & 0xC2) == 0x40 && (file.number(5) & 0xCF) == 0x40;
}

bool is_bzip2(const file_ends& file) { return file.has(4, "1AY&SY") || file.has(4, "\x17rE8P"); }

bool is_zip(const file_ends& file) {
  return (file.has(2, "\3\4") || (file.has(2, "\5\6") && file.size() == 22)) &&
         file.back().find("PK\5\6") != std::string::npos;
}

bool is_las(const file_ends& file) {
  constexpr std::size_t least_header_bytes = 227;
  const std::size_t header_bytes = file.number(94, 2);
  return file.number(24) == 1 && file.number(25) < 10 && header_bytes >= least_header_bytes &&
         header_bytes <= file.size();
}

/// Its first line may be a comment, `VERSION` or `FIELDS`.
bool is_pcd(const file_ends& file) {
  const std::string_view header = file.front().substr(0, file.front().find('\0'));
  return (header.starts_with("FIELDS ") || header.find("\nFIELDS ") != header.npos) &&
         header.find("\nDATA ") != header.npos;
}

/// MATLAB puts 512 bytes of its own in front.
bool is_hdf5(const file_ends& file) {
  return file.has(0, "\x89HDF\r\n\x1A\n") || file.has(512, "\x89HDF\r\n\x1A\n");
}

bool is_parquet(const file_ends& file) { return file.back().ends_with("PAR1"); }
bool is_tar(const file_ends& file) {
  return file.has(257, "ustar\0"sv) || file.has(257, "ustar  \0"sv);
}
bool is_jpeg(const file_ends& file) { return file.has(6, "JFIF") || file.has(6, "Exif"); }

bool is_pickle(const file_ends& file) {
  // Protocols 2 and 3 have no frames, and are known by a dict, a list or a common module.
  constexpr std::array first_objects = {"}q\0"sv,   "]q\0"sv,    "cnumpy"sv,
                                        "cscipy"sv, "cpandas"sv, "ccollections"sv};
  const bool old =
      (file.has(1, "\2") || file.has(1, "\3")) &&
      std::ranges::any_of(first_objects, [&](auto bytes) { return file.has(2, bytes); });
  return (old || file.has(1, "\4\x95") || file.has(1, "\5\x95")) && file.back().ends_with('.');
}

/// Classic NetCDF lists its dimensions, which have the tag 10, after the number of records.
bool is_netcdf(const file_ends& file) {
  return ((file.has(3, "\1") || file.has(3, "\2")) && file.has(8, "\0\0\0\x0A"sv)) ||
         (file.has(3, "\5") && file.has(12, "\0\0\0\x0A"sv));
}

/// Its first directory starts with the tag of the image's width (256) or of its kind (254).
bool is_tiff(const file_ends& file) {
  const bool little = file.has(0, "II*\0"sv);
  if (!little && !file.has(0, "MM\0*"sv)) return false;
  std::size_t directory = 0;
  for (std::size_t i = 0; i < 4; ++i)
    directory = directory << 8 | file.number(little ? 7 - i : 4 + i);
  return little ? file.has(directory + 2, "\0\1"sv) || file.has(directory + 2, "\xFE\0"sv)
                : file.has(directory + 2, "\1\0"sv) || file.has(directory + 2, "\0\xFE"sv);
}

bool is_riff(const file_ends& file) {
  return file.has(8, "WAVE") || file.has(8, "AVI ") || file.has(8, "WEBP");
}
bool is_mp4(const file_ends& file) { return file.has(0, "\0\0\0"sv) && file.has(4, "ftyp"); }
bool is_bmp(const file_ends& file) { return file.size() > 26 && file.number(2, 4) == file.size(); }
bool is_avro(const file_ends& file) { return file.front().find("avro.") != std::string_view::npos; }
bool is_dicom(const file_ends& file) { return file.has(128, "DICM\2\0"sv); }
bool is_nifti(const file_ends& file) {
  return file.number(0, 4) == 348 && file.has(344, "n+1\0"sv);
}

/// A count of triangles, of 50 bytes each, follows a comment of 80 bytes.
bool is_stl(const file_ends& file) {
  return file.number(80, 4) > 1 && 84 + 50 * file.number(80, 4) == file.size();
}

/// Lines of text, and enough of them that raw numbers would hardly look the same.
bool is_text(const file_ends& file) {
  constexpr std::size_t least_bytes = 16;
  const std::string_view lines = file.front().substr(0, file.front().find_last_of("\r\n") + 1);
  return lines.size() >= least_bytes && !has_control_bytes(file.front()) && is_utf8(lines);
}

/// A stream has no magic number, but ends with a message of no bytes.
bool is_arrow_stream(const file_ends& file) {
  const std::size_t schema_bytes = file.number(4, 4);
  return schema_bytes > 0 && schema_bytes % 8 == 0 && file.number(8, 4) == 16 &&
         file.back().ends_with("\xFF\xFF\xFF\xFF\0\0\0\0"sv);
}

struct signature {
  foreign_format format;
  std::string_view endings;  ///< Like `.gz .tgz`.
  std::string_view magic = {};
  bool (*confirms)(const file_ends&) = nullptr;

  bool matches(const file_ends& file) const {
    return confirms ? file.has(0, magic) && confirms(file) : !magic.empty() && file.has(0, magic);
  }
};

constexpr std::string_view expand_it = "expand it first";
constexpr std::string_view use_its_reader =
    "read it with a library for that format, and give interlane the arrays";

constexpr auto signatures = std::to_array<signature>({
    {{"compressed with gzip", expand_it}, ".gz .tgz", "\x1F\x8B\x08", is_gzip},
    {{"compressed with zstd", expand_it}, ".zst .zstd", "\x28\xB5\x2F\xFD", is_zstd},
    {{"compressed with xz", expand_it}, ".xz .lzma", "\xFD\x37zXZ\0\0"sv},
    {{"compressed with bzip2", expand_it}, ".bz2", "BZh", is_bzip2},
    {{"compressed with LZ4", expand_it}, ".lz4", "\x04\x22\x4D\x18", is_lz4},
    {{"a ZIP archive (.zip, .npz, .pt)", "unzip it first, or load it with NumPy or PyTorch"},
     ".zip .npz .pt .pth",
     "PK",
     is_zip},
    {{"a 7z archive", expand_it}, ".7z", "7z\xBC\xAF\x27\x1C\0"sv},
    {{"a tar archive", expand_it}, ".tar", "", is_tar},
    {{"a PCD point cloud", use_its_reader}, ".pcd", "", is_pcd},
    {{"a LAS or LAZ point cloud", use_its_reader}, ".las .laz", "LASF", is_las},
    {{"an E57 point cloud", use_its_reader}, ".e57", "ASTM-E57"},
    {{"HDF5", use_its_reader}, ".h5 .hdf5 .hdf .h5ad", "", is_hdf5},
    {{"NetCDF", use_its_reader}, ".nc", "CDF", is_netcdf},
    {{"Parquet", use_its_reader}, ".parquet", "PAR1", is_parquet},
    {{"Arrow or Feather", use_its_reader}, ".arrow .feather", "ARROW1\0\0"sv},
    {{"an Arrow stream", use_its_reader}, ".arrows", "\xFF\xFF\xFF\xFF", is_arrow_stream},
    {{"FITS", use_its_reader}, ".fits .fit .fts", "SIMPLE  ="},
    {{"MATLAB data", use_its_reader}, ".mat", "MATLAB 5.0 MAT-file"},
    {{"a Python pickle", use_its_reader}, ".pkl .pickle", "\x80", is_pickle},
    {{"a PyTorch pickle", use_its_reader}, "", "\x80\2\x8A\x0A\x6C\xFC\x9C\x46"},
    {{"an SQLite database", use_its_reader}, ".sqlite", "SQLite format 3"},
    {{"GGUF", use_its_reader}, ".gguf", "GGUF\3\0\0\0"sv},
    {{"glTF", use_its_reader}, ".glb .gltf", "glTF\2\0\0\0"sv},
    {{"VTK", use_its_reader}, ".vtk .vtu .vtp", "# vtk DataFile"},
    {{"an OBJ or STL mesh", use_its_reader}, ".obj .stl", "", is_stl},
    {{"a ROS bag", use_its_reader}, ".bag .mcap", "#ROSBAG V"},
    {{"a ROS bag", use_its_reader}, "", "\x89MCAP0\r\n"},
    {{"a PNG image", use_its_reader}, ".png", "\x89PNG\r\n\x1A\n"},
    {{"a JPEG image", use_its_reader}, ".jpg .jpeg", "\xFF\xD8\xFF", is_jpeg},
    {{"a TIFF image", use_its_reader}, ".tif .tiff", "", is_tiff},
    {{"a BMP image", use_its_reader}, ".bmp", "BM", is_bmp},
    {{"a DICOM image", use_its_reader}, ".dcm", "", is_dicom},
    {{"a NIfTI image", use_its_reader}, ".nii", "", is_nifti},
    {{"NRRD", use_its_reader}, ".nrrd", "NRRD000"},
    {{"WAV, AVI or WebP", use_its_reader}, ".wav .avi .webp", "RIFF", is_riff},
    {{"MP4", use_its_reader}, ".mp4 .mov", "", is_mp4},
    {{"Avro", use_its_reader}, ".avro", "Obj\1", is_avro},
    {{"ORC", use_its_reader}, ".orc"},
    {{"ROOT", use_its_reader}, ".root"},
    {{"ONNX", use_its_reader}, ".onnx"},
    {{"XML", use_its_reader}, ".xml", "<?xml "},
    {{"a Git LFS pointer", "fetch its data with git lfs pull"}, "", "version https://git-lfs."},
    {{"CSV or TSV text", use_its_reader}, ".csv .tsv"},
    {{"JSON", use_its_reader}, ".json .jsonl"},
});

std::optional<file_format> our_format_by_content(const file_ends& file, bool guessed) {
  for (const format_traits* format : all_formats()) {
    if (format->is_guessed == guessed && format->recognises && format->recognises(file))
      return format->id;
  }
  return std::nullopt;
}

bool has_ending(std::string_view endings, const std::string& ending) {
  return (std::string(endings) + ' ').find(ending + ' ') != std::string::npos;
}

}  // namespace

recognised_format format_by_content(const input_file& file) {
  const file_ends ends(file);
  if (const auto ours = our_format_by_content(ends, /*guessed=*/false)) return {.ours = ours};
  for (const signature& known : signatures) {
    if (known.matches(ends)) return {.foreign = known.format};
  }
  if (const auto ours = our_format_by_content(ends, /*guessed=*/true)) return {.ours = ours};
  return {.is_text = is_text(ends)};
}

recognised_format format_by_ending(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  const std::string ending = dot == std::string::npos ? "none" : lower_case(path.substr(dot));
  for (const format_traits* format : all_formats()) {
    if (has_ending(format->endings, ending)) return {.ours = format->id};
  }
  for (const signature& known : signatures) {
    if (has_ending(known.endings, ending)) return {.foreign = known.format};
  }
  return {};
}

}  // namespace interlane::detail
