#include "io/file_access.hpp"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <optional>
#include <string_view>

#include "base/fail.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

constexpr const char* access_list_attribute = "system.posix_acl_access";
constexpr mode_t permission_bits = 07777;

/// An attribute, or the list of their names. Without a buffer, `query` gives the size.
template <class Query>
std::optional<std::string> queried(const Query& query) {
  if (query(nullptr, 0) == 0) return "";
  std::string bytes(XATTR_SIZE_MAX, '\0');
  const ssize_t size = query(bytes.data(), bytes.size());
  return size < 0 ? std::nullopt : std::optional(bytes.substr(0, static_cast<std::size_t>(size)));
}

/// These vouch for the old bytes, and the system drops or renews them on any write.
bool belongs_to_the_bytes(std::string_view attribute) {
  return attribute == "security.capability" || attribute == "security.ima" ||
         attribute == "security.evm";
}

class access_copier {
 public:
  access_copier(const std::string& path, const descriptor& draft, const std::string& shown_path)
      : path_(path.c_str()), draft_(draft.get()), shown_path_(shown_path) {}

  void copy(const struct stat& old) const {
    struct stat fresh{};
    if (fstat(draft_, &fresh) != 0) cannot_keep("its permissions");
    if ((old.st_uid != fresh.st_uid || old.st_gid != fresh.st_gid) &&
        fchown(draft_, old.st_uid, old.st_gid) != 0) {
      cannot_keep(fmt::format("its owner {} and group {}", old.st_uid, old.st_gid));
    }
    copy_attributes();
    // A file system without permissions may refuse, but then gives every file the same mode.
    if (fchmod(draft_, old.st_mode & permission_bits) != 0 && old.st_mode != fresh.st_mode)
      cannot_keep("its permissions");
  }

 private:
  void copy_attributes() const {
    const auto names =
        queried([&](char* to, std::size_t size) { return listxattr(path_, to, size); });
    if (!names && errno == ENOTSUP) return;
    if (!names) cannot_keep("its extended attributes");
    bool has_access_list = false;
    for (std::size_t at = 0; at < names->size(); at = names->find('\0', at) + 1) {
      const char* name = names->c_str() + at;
      has_access_list |= std::string_view(name) == access_list_attribute;
      if (!belongs_to_the_bytes(name)) copy_attribute(name);
    }
    // The draft may have inherited a list from its folder.
    if (!has_access_list && fgetxattr(draft_, access_list_attribute, nullptr, 0) > 0 &&
        fremovexattr(draft_, access_list_attribute) != 0) {
      cannot_keep("its permissions");
    }
  }

  void copy_attribute(const char* name) const {
    const auto present =
        queried([&](char* to, std::size_t size) { return fgetxattr(draft_, name, to, size); });
    const auto value =
        queried([&](char* to, std::size_t size) { return getxattr(path_, name, to, size); });
    // Setting a security label can be forbidden even where it changes nothing.
    if (!value ||
        (value != present && fsetxattr(draft_, name, value->data(), value->size(), 0) != 0)) {
      cannot_keep("its attribute " + excerpt(name));
    }
  }

  [[noreturn]] void cannot_keep(std::string_view what) const {
    fail<file_error>(
        "{}: cannot replace it and keep {}: {}; remove it first, or write another file",
        shown_path_, what, system_cause());
  }

  const char* path_;
  int draft_;
  const std::string& shown_path_;
};

}  // namespace

void copy_access(const std::string& path, const struct stat& status, const descriptor& draft,
                 const std::string& shown_path) {
  access_copier(path, draft, shown_path).copy(status);
}

}  // namespace interlane::detail
