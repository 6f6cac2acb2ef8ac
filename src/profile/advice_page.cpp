// A program's advice as a page, from the parts of advise/page.

#include <algorithm>

#include "advise/page.hpp"
#include "advise/page_figures.hpp"
#include "advise/words.hpp"
#include "base/names.hpp"
#include "profile/phrases.hpp"
#include "profile/signature.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr std::size_t most_mapped_fields = 64;
constexpr std::size_t most_barred_kernels = 32;
constexpr std::size_t most_pictured_families = 3;
constexpr std::size_t most_pictured_leaves = 256;

std::string kernel_bars(const program_advice& given) {
  const auto shown =
      std::span(given.kernels).first(std::min(given.kernels.size(), most_barred_kernels));
  double longest = 0;
  for (const kernel_advice& each : shown)
    longest = std::max({longest, each.measured_us, each.predicted_us});
  std::string html =
      "<h2>Predicted time with the advised layouts, and measured time as a thin bar</h2>\n<section "
      "class=\"card\">\n";
  for (const kernel_advice& each : shown) {
    const double gain = each.measured_us / each.predicted_us;
    html += bar_row(
        brief_name(each.signature), each.predicted_us / longest, each.measured_us / longest,
        each.predicted_us, gain, gain > 1.05,
        fmt::format("{} took {}{}.", count_of(each.calls, "call"), readable_time(each.measured_us),
                    each.limit.empty() ? "" : ", limited by " + each.limit));
  }
  if (shown.size() < given.kernels.size())
    html += fmt::format("<small>and {}</small>",
                        count_of(given.kernels.size() - shown.size(), "shorter kernel"));
  return html + "</section>\n";
}

/// Whether the names of fields and leaves include any part of this field.
bool takes_part_of(const std::vector<std::string>& names, const schema& record, std::size_t field) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    const auto part = record.find(name);
    return part && record.leaves()[part->first_leaf].field == field;
  });
}

std::string field_map_table(const program_advice& given, const shown_family& family) {
  const schema& record = family.first->record;
  const std::size_t columns = std::min(record.fields().size(), most_mapped_fields);
  std::string html = "<div class=\"map\"><table><tr><td></td>";
  for (const field& each : record.fields().first(columns)) {
    html += fmt::format(R"(<th scope="col"><code>{}</code><small>{} B</small></th>)",
                        html_text(each.name), each.size());
  }
  html += columns < record.fields().size() ? "<td>&hellip;</td></tr>\n" : "<td></td></tr>\n";
  for (const array_use& use : family.uses) {
    html += fmt::format(R"(<tr><th scope="row"><code>{}</code></th>)",
                        html_text(brief_name(given.kernels.at(use.kernel).signature)));
    for (std::size_t i = 0; i < columns; ++i) {
      const bool reads = takes_part_of(use.read, record, i);
      const bool writes = takes_part_of(use.written, record, i);
      html += reads && writes ? R"(<td class="both">both</td>)"
              : reads         ? R"(<td class="read">read</td>)"
              : writes        ? R"(<td class="written">write</td>)"
                              : R"(<td class="idle"></td>)";
    }
    html += fmt::format("<td class=\"how\">{} <small>{}</small></td></tr>\n", order_phrase(use),
                        html_text(lines_phrase(use)));
  }
  return html + "</table></div>\n";
}

std::string family_section(const program_advice& given, const shown_family& family) {
  const array_advice& array = *family.first;
  std::string html = fmt::format("<h2>{}</h2>\n<section class=\"card\">\n{}",
                                 html_text(family.title), field_map_table(given, family));
  const auto aos = std::ranges::find(array.layouts, layout("aos"), &layout_advice::layout);
  for (const layout_advice& each : array.layouts) {
    html += bar_row(each.layout.text(), each.predicted_us / array.layouts.back().predicted_us, 0,
                    each.predicted_us, aos->predicted_us / each.predicted_us,
                    each.layout == array.best, each.reason);
  }
  if (!array.code.empty()) {
    std::vector<std::string> lines;
    lines.reserve(array.code.size());
    for (const std::string& line : array.code) lines.push_back(html_text(line));
    html += "<code class=\"paste\">" + join(lines, "<br>") + "</code>";
  }
  return html + "</section>\n";
}

/// A warp of the longest kernel, in the order that it was seen to have.
std::string warp_section(const program_advice& given, const shown_family& family) {
  const array_advice& array = *family.first;
  if (family.uses.empty() || array.record.leaf_count() > most_pictured_leaves) return {};
  const array_use& use = family.uses[0];
  if (use.read.empty() && use.written.empty()) return {};
  kernel_pattern kernel;
  kernel.read = use.read;
  kernel.write = use.written;
  kernel.order = use.order;
  kernel.stride = std::clamp<std::size_t>(use.stride, 2, most_repeats);
  const bool is_plain = array.best == "aos" || array.best == "soa";
  return legend_of(array.record) +
         kernel_section(array.record, kernel, brief_name(given.kernels.at(use.kernel).signature),
                        is_plain ? "aosoa:32" : array.best);
}

}  // namespace
}  // namespace detail

std::string program_advice::html() const {
  using namespace detail;
  std::string header = fmt::format("<p class=\"verdict\">{}</p><p>{}.</p>", html_text(verdict),
                                   html_text(program_heading(*this)));
  if (const std::string update = update_sentence(*this); !update.empty())
    header += "<p>" + html_text(update) + "</p>";
  for (const std::string& note : notes) header += "<p>" + html_text(note) + "</p>";
  std::string body = kernel_bars(*this);
  const std::vector<shown_family> families = families_to_show(*this);
  for (const shown_family& each : families) body += family_section(*this, each);
  for (std::size_t i = 0; i < std::min(families.size(), most_pictured_families); ++i)
    body += warp_section(*this, families[i]);
  return whole_page("Layouts for " + html_text(program), header, body);
}

}  // namespace interlane
