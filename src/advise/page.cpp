// The HTML pages of advice and of a warp's picture. Their figures are inline.

#include "advise/page.hpp"

#include <algorithm>

#include "advise/page_figures.hpp"
#include "advise/page_style.hpp"
#include "advise/reasons.hpp"
#include "advise/words.hpp"
#include "base/names.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr std::size_t most_drawn_kernels = 4;
constexpr std::size_t most_legend_entries = 24;

std::string warp_card(std::string_view title, const picture_state& picture) {
  const warp_cost& cost = picture.cost;
  const auto figure = [](const std::string& value, const char* label, const char* verdict = "") {
    return fmt::format(R"(<div><dt>{}</dt><dd class="{}">{}</dd></div>)", label, verdict, value);
  };
  const double used = picture.percent_of_distinct_used();
  return fmt::format(
      "<section class=\"card\"><h3>{}</h3><dl>{}{}{}{}</dl>\n<h4>Banks of shared memory</h4>{}\n"
      "<h4>Global memory: {} for {} in all</h4>{}{}</section>\n",
      html_text(title), figure(std::to_string(cost.distinct_sectors), "sectors"),
      figure(fmt::format("{:.0f}%", used), "of them used", used >= 80 ? "good" : "bad"),
      figure(std::to_string(cost.shared_passes), "shared passes"),
      figure(std::to_string(cost.shared_conflicts), "conflicts",
             cost.shared_conflicts == 0 ? "good" : "bad"),
      bank_figure(picture), count_of(cost.requests, "request"),
      count_of(cost.global_sectors, "sector"), sector_figure(picture),
      picture.lines_left_out == 0
          ? ""
          : fmt::format("<small>and {}</small>", count_of(picture.lines_left_out, "more line")));
}

std::string ranking_section(const advice& ranked) {
  const std::vector<ranking_row> rows = ranking_rows(ranked);
  const auto measured_us = [](const ranking_row& each) {
    return each.measured ? each.measured->median_us : 0;
  };
  double longest = 0;
  for (const ranking_row& each : rows) {
    longest = std::max({longest, each.predicted_us, measured_us(each)});
  }
  std::string html = fmt::format("<h2>Predicted time on the {}{}</h2>\n<section class=\"card\">\n",
                                 html_text(ranked.gpu),
                                 ranked.best().measured ? ", and measured time as a thin bar" : "");
  for (const ranking_row& each : rows) {
    html += bar_row(
        each.title, each.predicted_us / longest, measured_us(each) / longest, each.predicted_us,
        each.predicted_us / ranked.best().predicted_us, each.ties_with_best,
        each.reason +
            (each.measured ? fmt::format(" Measured: {}.", readable_time(measured_us(each))) : ""));
  }
  return html + fmt::format("<p class=\"notes\">{}</p><code class=\"paste\">{}</code></section>\n",
                            html_text(join(ranked.notes, " ")), html_text(ranked.best().cpp_type));
}

/// The current layout if it is another, or else the best of the others.
layout third_layout(const advice& ranked) {
  const auto is_other = [](const layout& rule) { return rule != "aos" && rule != "soa"; };
  if (is_other(ranked.current)) return ranked.current;
  const auto other = std::ranges::find_if(ranked.layouts, is_other, &layout_advice::layout);
  return other != ranked.layouts.end() ? other->layout : "aosoa";
}

std::string record_header(const schema& record) {
  return fmt::format("<p><code>{}</code></p>{}", html_text(record.text()), legend_of(record));
}

}  // namespace

std::string whole_page(std::string_view title, std::string_view header, std::string_view body) {
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>interlane: {0}</title>
<style>{1}</style>
</head>
<body>
<header><h1>{0}</h1>{2}</header>
{3}
<footer>Each row of a map is a 128-byte line. A framed quarter is a 32-byte sector that is fetched:
its strong bytes are those that the numbered lanes want, and its pale ones come along unused. In
shared memory each column of four bytes is a bank, and each further word in one costs a pass.</footer>
</body>
</html>
)",
      title, page_style, header, body);
}

std::string bar_row(std::string_view title, double share, double measured_share,
                    double microseconds, double factor, bool stands_out, std::string_view remark) {
  return fmt::format(
      R"(<div class="row{}"><div class="name">{}</div>{}<div class="time">{}<span>{:.2f}x</span></div><small>{}</small></div>)"
      "\n",
      stands_out ? " best" : "", html_text(title), bar_figure(share, measured_share),
      readable_time(microseconds), factor, html_text(remark));
}

std::string legend_of(const schema& record) {
  const auto leaves = record.leaves();
  const bool by_field = record.fields().size() > 1;
  std::string html = R"(<div class="legend">)";
  std::size_t entries = 0;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (by_field && i > 0 && leaves[i].field == leaves[i - 1].field) continue;
    if (++entries > most_legend_entries) return html + "<span>&hellip;</span></div>";
    html += fmt::format(
        R"(<span><svg aria-hidden="true"><rect class="{}" width="12" height="12" rx="3"/></svg><code>{}</code></span>)",
        colour_class(record, i),
        html_text(by_field ? record.fields()[leaves[i].field].name : leaves[i].name));
  }
  return html + "</div>";
}

std::string kernel_section(const schema& record, const kernel_pattern& kernel,
                           std::string_view name, const layout& third) {
  const std::vector<std::size_t> leaves = resolve(record, kernel).touched();
  std::string html = fmt::format("<h2>One warp of {} <code>{}</code></h2>\n<div class=\"cards\">\n",
                                 html_text(name), html_text(kernel.text()));
  for (const layout& rule : {layout("aos"), layout("soa"), third}) {
    html += warp_card(rule.text(),
                      picture_of(*arrange(record, rule), leaves, kernel.order, kernel.stride));
  }
  return html + "</div>\n";
}

}  // namespace detail

std::string advice::html() const {
  using namespace detail;
  const schema& advised = advised_record(*this);
  std::string body = ranking_section(*this);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const std::string name = kernels.size() == 1 ? "the kernel" : fmt::format("kernel {}", i + 1);
    body += i < most_drawn_kernels ? kernel_section(advised, kernels[i], name, third_layout(*this))
                                   : fmt::format("<p>Not drawn: {} <code>{}</code></p>\n", name,
                                                 html_text(kernels[i].text()));
  }
  const std::string title = fmt::format("Layouts for {} of {}", count_of_records(count),
                                        count_of(advised.size(), "byte"));
  return whole_page(title, record_header(advised), body);
}

std::string warp_picture::html() const {
  using namespace detail;
  return whole_page(
      "What one warp loads", state_->record ? record_header(*state_->record) : "",
      "<h2>32 lanes</h2><div class=\"cards\">" + warp_card(state_->caption, *state_) + "</div>");
}

}  // namespace interlane
