#pragma once

// What INTERLANE_RECORD needs of the preprocessor.

// GCC would follow each error with every step of these expansions, unless they are a system
// header's.
#if __INCLUDE_LEVEL__ > 0
#pragma GCC system_header
#endif

#define INTERLANE_DETAIL_COMMA() ,
#define INTERLANE_DETAIL_NOTHING()
#define INTERLANE_DETAIL_PARENTHESES ()
#define INTERLANE_DETAIL_UNPACK(...) __VA_ARGS__
#define INTERLANE_DETAIL_SKIP(...)

/// A name that no other use of the macro has. The line keeps those of separate modules apart.
#define INTERLANE_DETAIL_NEW_NAME() INTERLANE_DETAIL_NAME_FROM(__LINE__, __COUNTER__)
#define INTERLANE_DETAIL_NAME_FROM(line, count) INTERLANE_DETAIL_PASTE_NAME(line, count)
#define INTERLANE_DETAIL_PASTE_NAME(line, count) interlane_record_##line##_##count

/// `separator()` stands between the results of `macro(item)`. The items first become a sequence of
/// `(macro, item, separator)`, so that the long results need not go through every scan.
#define INTERLANE_DETAIL_FOR_EACH(macro, separator, ...) \
  INTERLANE_DETAIL_APPLY(                                \
      INTERLANE_DETAIL_SCAN_256(INTERLANE_DETAIL_ITEM(macro, separator, __VA_ARGS__)))

/// Each scan expands one item, and INTERLANE_DETAIL_SCAN_256 makes over 256 scans.
#define INTERLANE_DETAIL_ITEM(macro, separator, item, ...)                    \
  (macro, item, __VA_OPT__(separator, ) INTERLANE_DETAIL_NOTHING) __VA_OPT__( \
      INTERLANE_DETAIL_NEXT_ITEM INTERLANE_DETAIL_PARENTHESES(macro, separator, __VA_ARGS__))
#define INTERLANE_DETAIL_NEXT_ITEM() INTERLANE_DETAIL_ITEM

/// Two macros take turns along the sequence, and the name that is left over gets `_END` pasted on.
#define INTERLANE_DETAIL_APPLY(sequence) INTERLANE_DETAIL_END(INTERLANE_DETAIL_ODD sequence)
#define INTERLANE_DETAIL_ODD(macro, item, separator, ...) \
  macro(item) separator() INTERLANE_DETAIL_EVEN
#define INTERLANE_DETAIL_EVEN(macro, item, separator, ...) \
  macro(item) separator() INTERLANE_DETAIL_ODD
#define INTERLANE_DETAIL_END(...) INTERLANE_DETAIL_PASTE_END(__VA_ARGS__)
#define INTERLANE_DETAIL_PASTE_END(...) __VA_ARGS__##_END
#define INTERLANE_DETAIL_ODD_END
#define INTERLANE_DETAIL_EVEN_END

#define INTERLANE_DETAIL_SCAN_256(...) \
  INTERLANE_DETAIL_SCAN_64(INTERLANE_DETAIL_SCAN_64(INTERLANE_DETAIL_SCAN_64(__VA_ARGS__)))
#define INTERLANE_DETAIL_SCAN_64(...) \
  INTERLANE_DETAIL_SCAN_16(           \
      INTERLANE_DETAIL_SCAN_16(INTERLANE_DETAIL_SCAN_16(INTERLANE_DETAIL_SCAN_16(__VA_ARGS__))))
#define INTERLANE_DETAIL_SCAN_16(...) \
  INTERLANE_DETAIL_SCAN_4(            \
      INTERLANE_DETAIL_SCAN_4(INTERLANE_DETAIL_SCAN_4(INTERLANE_DETAIL_SCAN_4(__VA_ARGS__))))
#define INTERLANE_DETAIL_SCAN_4(...) \
  INTERLANE_DETAIL_SCAN(             \
      INTERLANE_DETAIL_SCAN(INTERLANE_DETAIL_SCAN(INTERLANE_DETAIL_SCAN(__VA_ARGS__))))
#define INTERLANE_DETAIL_SCAN(...) __VA_ARGS__

/// `usual` for a list of up to 256 items, and `too_many` for a longer one.
#define INTERLANE_DETAIL_BY_LENGTH(usual, too_many, ...) \
  INTERLANE_DETAIL_BY_REST(usual, too_many, INTERLANE_DETAIL_DROP_256(__VA_ARGS__))
#define INTERLANE_DETAIL_BY_REST(usual, too_many, ...) \
  INTERLANE_DETAIL_FIRST(__VA_OPT__(too_many, ) usual)
#define INTERLANE_DETAIL_FIRST(first, ...) first

#define INTERLANE_DETAIL_DROP_256(...) \
  INTERLANE_DETAIL_DROP_64(            \
      INTERLANE_DETAIL_DROP_64(INTERLANE_DETAIL_DROP_64(INTERLANE_DETAIL_DROP_64(__VA_ARGS__))))
#define INTERLANE_DETAIL_DROP_64(...) \
  INTERLANE_DETAIL_DROP_16(           \
      INTERLANE_DETAIL_DROP_16(INTERLANE_DETAIL_DROP_16(INTERLANE_DETAIL_DROP_16(__VA_ARGS__))))
#define INTERLANE_DETAIL_DROP_16(...) \
  INTERLANE_DETAIL_DROP_4(            \
      INTERLANE_DETAIL_DROP_4(INTERLANE_DETAIL_DROP_4(INTERLANE_DETAIL_DROP_4(__VA_ARGS__))))
#define INTERLANE_DETAIL_DROP_4(...) \
  INTERLANE_DETAIL_DROP(             \
      INTERLANE_DETAIL_DROP(INTERLANE_DETAIL_DROP(INTERLANE_DETAIL_DROP(__VA_ARGS__))))
#define INTERLANE_DETAIL_DROP(...) INTERLANE_DETAIL_REST(__VA_ARGS__)
#define INTERLANE_DETAIL_REST(first, ...) __VA_ARGS__

/// Removes the parentheses around a type, if it has any.
#define INTERLANE_DETAIL_TYPE(type) INTERLANE_DETAIL_UNMARK(INTERLANE_DETAIL_MARK type)
#define INTERLANE_DETAIL_MARK(...) INTERLANE_DETAIL_MARK __VA_ARGS__
#define INTERLANE_DETAIL_UNMARK(...) INTERLANE_DETAIL_PASTE_MARK(__VA_ARGS__)
#define INTERLANE_DETAIL_PASTE_MARK(...) INTERLANE_DETAIL_NO_##__VA_ARGS__
#define INTERLANE_DETAIL_NO_INTERLANE_DETAIL_MARK
