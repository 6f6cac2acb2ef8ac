#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace interlane::detail {

struct character {
  char32_t code;  ///< For a byte that is not part of valid UTF-8, what it means in Latin-1.
  std::string_view bytes;
  bool valid;
};

/// Removes the first character from `text`, which must not be empty.
character take_character(std::string_view& text);

void append_utf8(std::string& text, char32_t code);

bool starts_with_curly_quote(std::string_view text);

/// Controls, marks that turn the text's direction, and spaces that pass for ordinary ones or none.
bool is_invisible(char32_t code);

/// Lowers ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

/// `text` between double quotes, with quotes, backslashes and invisible characters escaped.
std::string quote(std::string_view text);

/// The start of some text from a file, quoted for a message.
std::string excerpt(std::string_view text);

/// `name` as scanner::name() reads it: bare if it can be, otherwise quoted.
std::string quote_if_needed(std::string_view name);

/// Reads the tokens that the texts of records, layouts and selections share. White space between
/// them is skipped.
class scanner {
 public:
  /// `subject` opens each error message.
  scanner(std::string_view subject, std::string_view text) : subject_(subject), text_(text) {}

  bool at_end();
  bool next_is(char symbol);
  bool accept(char symbol);
  /// The same, unless white space comes first.
  bool accept_adjacent(char symbol);
  /// Takes the white space that stands here, if any does.
  std::string_view space();
  void refuse_curly_quote();
  void expect(char symbol, std::string_view purpose);

  /// Takes `keyword`, in either case, unless it is the name of a field, which a colon would follow.
  bool accept_keyword(std::string_view keyword);

  /// A run of letters, digits, underscores and non-ASCII bytes; empty if none stands here.
  std::string_view word();
  /// Whatever stands before the next white space, or the next of `stops`.
  std::string_view unspaced(std::string_view stops = {});
  /// A word, or any text in double quotes.
  std::string name();
  std::size_t number(std::string_view purpose);

  /// Throws argument_error, pointing at the token that was last looked at.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  void skip_space();
  char escaped_character();

  std::string_view subject_;
  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t token_ = 0;
};

}  // namespace interlane::detail
